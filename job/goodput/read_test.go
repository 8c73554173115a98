package goodput

import (
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

const (
	twoEpochs = "grad_var,progress,grad_sqr\n1,100,1\n9,200,1\n"
	twoSizes  = "sync_time,step_time,local_bsz,placement\n0,1,4,1\n0,2,12,1\n1,2,4,12\n1,3,12,12\n"
)

// readFiles reads a network that has the given files.
func readFiles(t *testing.T, files map[string]string) ([]*Network, error) {
	dir := t.TempDir()
	for name, text := range files {
		fixture.Write(t, dir, "net/"+name, text)
	}
	folders, _ := Folders(dir)
	return Read(folders, "")
}

func TestAProfileIsReadByTheNamesOfItsColumns(t *testing.T) {
	files := map[string]string{
		"placements-h100.csv": twoSizes,
		"validation-8.csv":    twoEpochs,
		"validation-32.csv":   twoEpochs,
	}
	n := fixture.Must(readFiles(t, files))[0]
	p := n.Profiles()["h100"]
	rotated := Layout{}.With(2).With(1)
	if times := p.Times(rotated, 8); times != (Times{Step: 2.5, Sync: 1}) {
		t.Errorf("the placement 21 takes %+v at a local batch of 8", times)
	}
	if split := p.Split(Packed(1, 1), 32); split != (Split{Local: 10, Passes: 3}) {
		t.Errorf("one GPU splits the largest batch as %+v", split)
	}
	fixture.Near(t, "the steps at a batch of 32", n.Steps(0, 2, 32), 100*(1+0.25)/2+100*(1+9*0.25)/10, 1e-12)
}

func TestBadProfilesAreRefused(t *testing.T) {
	const header = "placement,local_bsz,step_time,sync_time\n"
	for _, c := range []struct{ times, epochs, says string }{
		{header + "2,4,1,0\n", twoEpochs, "no times for one GPU"},
		{header + "10,4,1,0\n", twoEpochs, "a digit from 1 to 9"},
		{header + "1,4,0,0\n", twoEpochs, "a step time must be above 0"},
		{header + "1,0,1,0\n", twoEpochs, "at least 1"},
		{twoSizes, "progress,grad_sqr,grad_var\n5,1,1\n5,1,1\n", "in epoch 2"},
		{twoSizes, "progress,grad_sqr,grad_var\n5,0,0\n", "in epoch 1"},
	} {
		_, err := readFiles(t, map[string]string{"placements.csv": c.times, "validation-8.csv": c.epochs})
		fixture.Refused(t, err, "the profile of net", c.says)
	}
}
