package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te/unit"
)

// unsteeredPorts begin above those that the controller gives to transfers.
const unsteeredPorts = 30000

// holding is a piece of data on a host.
type holding struct{ data, host string }

// job is the application's work, laid out one way.
type job struct {
	dag *compute.DAG
	// nodes is by task.
	nodes []string
	sends []send
}

type send struct {
	data, from, to string
	port           uint16
	size           int64
}

// compare runs the work as planned, and then all in the cloud over the IGP's routes.
func (d *demo) compare(ctx context.Context) error {
	dag, err := intent.Split(d.app.GetApplication())
	if err != nil {
		return err
	}
	planned := job{dag: dag}
	for _, task := range d.plan.Placement.Tasks {
		planned.nodes = append(planned.nodes, task.Node)
	}
	var total float64
	owed := map[[2]string]float64{}
	for _, t := range d.plan.Placement.Transfers {
		planned.sends, total = append(planned.sends, send{t.Data, t.Path[0], t.Path[len(t.Path)-1], uint16(t.Port), int64(t.Size)}), total+t.Size
		for i := range t.Path[1:] {
			owed[[2]string(t.Path[i:])] += t.Size
		}
	}
	before, err := d.counters(owed)
	if err != nil {
		return err
	}
	ours, err := d.run(ctx, planned)
	if err != nil {
		return err
	}
	after, err := d.counters(owed)
	if err != nil {
		return err
	}
	for link, size := range owed {
		if carried := float64(after[link] - before[link]); carried < size-1 {
			return fmt.Errorf("check failed: %s → %s carried %.0f of the %.0f bytes planned for it", link[0], link[1], carried, size)
		}
	}
	d.say("ran", fmt.Sprintf("%s  as placed, sending %s (predicted %s)", seconds(ours), unit.Size.Format(total), seconds(unit.Seconds(d.plan.Placement.Makespan))))
	theirs, err := d.run(ctx, d.inTheCloud(dag))
	if err == nil {
		d.say("", fmt.Sprintf("%s  all in the cloud over shortest paths: %.1f times as long", seconds(theirs), theirs.Seconds()/ours.Seconds()))
	}
	return err
}

func (d *demo) counters(links map[[2]string]float64) (sent map[[2]string]uint64, err error) {
	sent = map[[2]string]uint64{}
	for link := range links {
		if sent[link], err = d.lab.Sent(link[0], link[1]); err != nil {
			return nil, err
		}
	}
	return sent, nil
}

func (d *demo) inTheCloud(dag *compute.DAG) job {
	j := job{dag: dag, nodes: slices.Repeat([]string{cloudNode}, len(dag.Tasks))}
	hosts := map[string]string{}
	for _, node := range d.documents[0].GetNetwork().Nodes {
		hosts[node.Address] = node.Name
	}
	add := func(data compute.Data, from, to string) {
		j.sends = append(j.sends, send{data.Name, from, to, uint16(unsteeredPorts + len(j.sends)), int64(data.Size)})
	}
	for _, data := range dag.Data {
		if data.Writer == compute.Outside {
			add(data, hosts[data.Addresses[0].String()], cloudNode)
		}
	}
	for _, delivery := range dag.Deliveries {
		add(dag.Data[delivery.Data], cloudNode, hosts[delivery.Address.String()])
	}
	return j
}

// run starts each send and each task as soon as its data is there.
func (d *demo) run(ctx context.Context, j job) (time.Duration, error) {
	// Data that is neither sent to a host nor written there was there all along.
	arrived := map[holding]chan struct{}{}
	for _, s := range j.sends {
		arrived[holding{s.data, s.to}] = make(chan struct{})
	}
	for i, task := range j.dag.Tasks {
		for _, data := range task.Writes {
			arrived[holding{j.dag.Data[data].Name, j.nodes[i]}] = make(chan struct{})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	await := func(at holding) {
		if arrived[at] != nil {
			select {
			case <-arrived[at]:
			case <-ctx.Done():
			}
		}
	}
	began, pools := time.Now(), d.pools()
	for _, s := range j.sends {
		group.Go(func() error {
			await(holding{s.data, s.from})
			defer close(arrived[holding{s.data, s.to}])
			return d.lab.Send(ctx, s.from, s.to, s.port, s.size)
		})
	}
	for i, task := range j.dag.Tasks {
		group.Go(func() error {
			for _, data := range task.Reads {
				await(holding{j.dag.Data[data].Name, j.nodes[i]})
			}
			err := pools[compute.PoolID{Node: j.nodes[i], Type: task.Type}].compute(ctx, task.Work)
			for _, data := range task.Writes {
				close(arrived[holding{j.dag.Data[data].Name, j.nodes[i]}])
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(began), err
}

type pool struct {
	speed float64
	slots *semaphore.Weighted
}

func (d *demo) pools() map[compute.PoolID]pool {
	pools := map[compute.PoolID]pool{}
	for _, document := range d.documents {
		if node := document.GetComputeNode(); node != nil {
			for _, p := range intent.Pools(node) {
				pools[p.PoolID] = pool{p.Speed, semaphore.NewWeighted(int64(p.Slots))}
			}
		}
	}
	return pools
}

// compute stands in for a task, by holding a slot for as long as it would.
func (p pool) compute(ctx context.Context, work float64) error {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.slots.Release(1)
	time.Sleep(unit.Seconds(work / p.speed))
	return nil
}
