package compute

import (
	"fmt"
	"maps"
	"slices"
)

// allInputs in a ForEach stands for every input, unless data has that name.
const allInputs = "inputs"

// Split turns an application into its task graph, or returns a *FieldError.
//
// A step with ForEach becomes one task per source, named "step/source", whose
// writes are named "data/source". Such a task reads only its own piece of
// per-source data, and reads the source itself unless it reads something made
// from it. Any other task that names per-source data reads every piece.
func Split(app Application) (*DAG, error) {
	s := &splitter{app: app, pieces: map[string][]piece{}, dataNames: map[string]bool{}, taskNames: map[string]bool{}}
	writers, err := s.findWriters()
	if err != nil {
		return nil, err
	}
	order, err := orderSteps(app.Steps, writers)
	if err != nil {
		return nil, err
	}
	for _, source := range slices.Concat(app.Inputs, app.Datasets) {
		s.addData(source.Name, source.Name, Data{Name: source.Name, Size: source.Size, Writer: Outside, Addresses: source.Addresses})
	}
	for _, i := range order {
		if err := s.addStep(fmt.Sprintf("tasks[%d]", i), app.Steps[i]); err != nil {
			return nil, err
		}
	}
	owed := map[Delivery]bool{}
	for i, output := range app.Outputs {
		if s.pieces[output.Data] == nil {
			return nil, unwritten(fmt.Sprintf("outputs[%d].data", i), output.Data)
		}
		for _, p := range s.pieces[output.Data] {
			if delivery := (Delivery{p.data, output.Address}); !owed[delivery] {
				owed[delivery], s.dag.Deliveries = true, append(s.dag.Deliveries, delivery)
			}
		}
	}
	return &s.dag, nil
}

type splitter struct {
	app Application
	dag DAG
	// pieces maps a name in the application to the data that it stands for.
	pieces               map[string][]piece
	dataNames, taskNames map[string]bool
}

// piece is data, with the source that it was split by or else its own name.
type piece struct {
	data   int
	source string
}

func unwritten(field, name string) error {
	return faultAt(field, "nobody writes %q: it is no input, no dataset and no task's output", name)
}

// findWriters maps each name of data to its step, and refuses names used twice.
func (s *splitter) findWriters() (map[string]int, error) {
	writers := map[string]int{}
	claim := func(field, name string, writer int) error {
		other, taken := writers[name]
		switch {
		case !taken:
			writers[name] = writer
			return nil
		case other == Outside:
			return faultAt(field, "%q is already an input or a dataset", name)
		}
		return faultAt(field, "%q is already written by task %q", name, s.app.Steps[other].Name)
	}
	for i, source := range slices.Concat(s.app.Inputs, s.app.Datasets) {
		field := fmt.Sprintf("inputs[%d].name", i)
		if i >= len(s.app.Inputs) {
			field = fmt.Sprintf("datasets[%d].name", i-len(s.app.Inputs))
		}
		if err := claim(field, source.Name, Outside); err != nil {
			return nil, err
		}
	}
	stepNames := map[string]bool{}
	for i, step := range s.app.Steps {
		if stepNames[step.Name] {
			return nil, faultAt(fmt.Sprintf("tasks[%d].name", i), "there is already a task named %q", step.Name)
		}
		stepNames[step.Name] = true
		for _, name := range slices.Sorted(maps.Keys(step.Writes)) {
			if err := claim(fmt.Sprintf("tasks[%d].writes[%q]", i, name), name, i); err != nil {
				return nil, err
			}
		}
	}
	return writers, nil
}

func (s *splitter) addData(name, source string, data Data) int {
	index := len(s.dag.Data)
	s.dag.Data, s.dataNames[data.Name] = append(s.dag.Data, data), true
	s.pieces[name] = append(s.pieces[name], piece{index, source})
	return index
}

// resolve lists the distinct pieces that the names stand for.
func (s *splitter) resolve(field string, names []string) ([]piece, error) {
	var pieces []piece
	seen := map[string]bool{}
	for i, name := range names {
		if s.pieces[name] == nil {
			return nil, unwritten(fmt.Sprintf("%s[%d]", field, i), name)
		}
		if !seen[name] {
			seen[name], pieces = true, append(pieces, s.pieces[name]...)
		}
	}
	return pieces, nil
}

func (s *splitter) addStep(field string, step Step) error {
	reads, err := s.resolve(field+".reads", step.Reads)
	if err != nil {
		return err
	}
	if len(step.ForEach) == 0 {
		return s.addTask(field, step, "", reads)
	}
	if slices.Equal(step.ForEach, []string{allInputs}) && s.pieces[allInputs] == nil && len(s.app.Inputs) > 0 {
		step.ForEach = nil
		for _, input := range s.app.Inputs {
			step.ForEach = append(step.ForEach, input.Name)
		}
	}
	each, err := s.resolve(field+".forEach", step.ForEach)
	if err != nil {
		return err
	}
	var sources []string
	bySource := map[string][]piece{}
	for _, p := range each {
		if bySource[p.source] == nil {
			sources = append(sources, p.source)
		}
		bySource[p.source] = append(bySource[p.source], p)
	}
	for _, source := range sources {
		own := slices.DeleteFunc(slices.Clone(reads), func(p piece) bool {
			return p.source != source && (bySource[p.source] != nil || s.isSplit(p))
		})
		derived := slices.ContainsFunc(own, func(p piece) bool { return p.source == source })
		for _, p := range bySource[source] {
			if !slices.Contains(own, p) && (!derived || s.isSplit(p)) {
				own = append(own, p)
			}
		}
		if err := s.addTask(field, step, source, own); err != nil {
			return err
		}
	}
	return nil
}

// isSplit reports whether p was written by a per-source task.
func (s *splitter) isSplit(p piece) bool { return s.dag.Data[p.data].Name != p.source }

func (s *splitter) addTask(field string, step Step, source string, reads []piece) error {
	suffix := ""
	if source != "" {
		suffix = "/" + source
	}
	index, task := len(s.dag.Tasks), Task{Name: step.Name + suffix, Type: step.Type}
	if s.taskNames[task.Name] {
		return faultAt(field+".name", "splitting makes two tasks named %q", task.Name)
	}
	s.taskNames[task.Name] = true
	for _, p := range reads {
		data := &s.dag.Data[p.data]
		task.Reads, data.Readers = append(task.Reads, p.data), append(data.Readers, index)
		task.Work += data.Size
	}
	if step.Work != nil {
		task.Work = *step.Work
	}
	for _, name := range slices.Sorted(maps.Keys(step.Writes)) {
		if s.dataNames[name+suffix] {
			return faultAt(field+".writes", "splitting makes two pieces of data named %q", name+suffix)
		}
		of := source
		if of == "" {
			of = name
		}
		task.Writes = append(task.Writes, s.addData(name, of, Data{Name: name + suffix, Size: step.Writes[name], Writer: index}))
	}
	s.dag.Tasks = append(s.dag.Tasks, task)
	return nil
}
