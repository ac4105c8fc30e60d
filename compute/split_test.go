package compute

import (
	"fmt"
	"testing"

	"github.com/loomway/loomway/lab/testkit"
)

type sizes = map[string]float64

func cameras(steps ...Step) Application {
	return Application{Inputs: []Source{{Name: "a", Size: 10}, {Name: "b", Size: 20}}, Datasets: []Source{{Name: "model", Size: 5}}, Steps: steps}
}

func outline(dag *DAG) (lines []string) {
	for _, task := range dag.Tasks {
		var reads []string
		for _, data := range task.Reads {
			reads = append(reads, dag.Data[data].Name)
		}
		lines = append(lines, fmt.Sprint(task.Name, " ", reads, " ", task.Work))
	}
	return lines
}

func TestSplit(t *testing.T) {
	both := []string{"a", "b"}
	decode := Step{Name: "decode", ForEach: both, Writes: sizes{"frames": 1}}
	decoded := []string{"decode/a [a] 10", "decode/b [b] 20"}
	for name, c := range map[string]struct {
		step Step
		want []string
	}{
		"a later step joins":          {Step{Reads: []string{"frames", "frames"}}, []string{"next [frames/a frames/b] 2"}},
		"a chain stays apart":         {Step{ForEach: both, Reads: []string{"frames", "model"}}, []string{"next/a [frames/a model] 6", "next/b [frames/b model] 6"}},
		"pieces can be sources":       {Step{ForEach: []string{"frames"}, Work: new(7.0)}, []string{"next/a [frames/a] 7", "next/b [frames/b] 7"}},
		"listed sources are one each": {Step{ForEach: both, Reads: both}, []string{"next/a [a] 10", "next/b [b] 20"}},
		"inputs stands for all":       {Step{ForEach: []string{"inputs"}, Reads: []string{"model"}}, []string{"next/a [model a] 15", "next/b [model b] 25"}},
	} {
		c.step.Name = "next"
		dag, err := Split(cameras(decode, c.step))
		testkit.Must(t, err)
		testkit.Equal(t, name, outline(dag), append(decoded[:2:2], c.want...))
	}
}

func TestTasksComeFirstWrittenFirst(t *testing.T) {
	dag, err := Split(cameras(Step{Name: "late", Reads: []string{"x"}}, Step{Name: "first", Writes: sizes{"x": 3}}, Step{Name: "free"}))
	testkit.Must(t, err)
	testkit.Equal(t, "tasks", outline(dag), []string{"first [] 0", "late [x] 3", "free [] 0"})
}

func TestSplitRefuses(t *testing.T) {
	for want, app := range map[string]Application{
		"tasks[1].reads: the tasks form a cycle: p → q → p": cameras(
			Step{Name: "after", Reads: []string{"x"}},
			Step{Name: "p", Reads: []string{"a", "y"}, Writes: sizes{"x": 1}},
			Step{Name: "q", Reads: []string{"x"}, Writes: sizes{"y": 1}}),
		"cycle: p → p": cameras(Step{Name: "p", Reads: []string{"x"}, Writes: sizes{"x": 1}}),
		`tasks[0].reads[1]: nobody writes "ghost"`: cameras(Step{Name: "p", Reads: []string{"a", "ghost"}}),
		`tasks[0].forEach[0]: nobody writes "c"`:   cameras(Step{Name: "p", ForEach: []string{"c"}}),
		`outputs[0].data: nobody writes "x"`:       {Outputs: []Output{{Data: "x"}}},
		`"x" is already written by task "p"`:       cameras(Step{Name: "p", Writes: sizes{"x": 1}}, Step{Name: "q", Writes: sizes{"x": 1}}),
		`"a" is already an input`:                  cameras(Step{Name: "p", Writes: sizes{"a": 1}}),
		`tasks[1].name: there is already a task`:   cameras(Step{Name: "p"}, Step{Name: "p"}),
		`splitting makes two tasks named "p/a"`:    cameras(Step{Name: "p/a"}, Step{Name: "p", ForEach: []string{"a"}}),
	} {
		_, err := Split(app)
		testkit.Says(t, err, want)
	}
}
