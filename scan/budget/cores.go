package budget

import "slices"

const noCore = -1

// keepApart moves a task that holds a thread off its core, if another was last seen there.
//
// Go hands work from one system thread to another. On a virtual machine, Linux often wakes that on
// a core that is busy while another sleeps, and takes milliseconds to part the two.
func (s *scheduler) keepApart(t *task) {
	core := currentCore()
	if int(t.core.Load()) == core { // it is for the one that came later to move
		return
	}
	if taken := s.claimCore(t, core); taken != nil {
		avoidCores(taken)
		s.claimCore(t, currentCore())
	}
}

// claimCore notes where a task runs. If another is there too, it returns the cores of all the others.
func (s *scheduler) claimCore(t *task, core int) (taken []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.core.Store(int32(core))
	for _, other := range s.running {
		if at := int(other.core.Load()); other != t && at != noCore {
			taken = append(taken, at)
		}
	}
	if !slices.Contains(taken, core) {
		return nil
	}
	return taken
}
