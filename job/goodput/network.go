package goodput

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A Network is a neural network with its data: how its gradient changes in training, and how long its steps take.
type Network struct {
	Name string `json:"name"`

	// Batches lists the batches at which the gradient was measured, smallest first. They span the batches allowed.
	Batches []int   `json:"batches"`
	Epochs  []Epoch `json:"epochs"`

	// Tables has the measured times on each type of GPU. The key [AnyType] is for those of Pollux's profile.
	Tables map[string]*Table `json:"tables"`

	formulas map[string]formula // A built-in network has these in place of tables.
}

// An Epoch is one pass over a network's data.
type Epoch struct {
	End       float64    `json:"end"`       // End is the progress that has been made when the epoch ends.
	Gradients []Gradient `json:"gradients"` // There is a gradient for each of the network's batches.
}

// AnyType names the times that hold on a type of GPU for which a network has no others.
const AnyType = ""

// Profiles returns the network's profile on each type of GPU.
func (n *Network) Profiles() map[string]*Profile {
	least, most := n.Batches[0], n.Batches[len(n.Batches)-1]
	profiles := map[string]*Profile{}
	for gpuType, f := range n.formulas {
		profiles[gpuType] = f.profile(least, most)
	}
	for gpuType, t := range n.Tables {
		profiles[gpuType] = t.profile(least, most)
	}
	if n.Name == "yolov3" && len(n.Tables) == 1 && n.Tables[AnyType] != nil {
		// Pollux gives this network smaller local batches than its profile has. Sia does not.
		profiles[AnyType].MaxLocal = func(Layout) int { return Yolov3MaxLocal }
	}
	return profiles
}

// Yolov3MaxLocal is the largest local batch that Pollux gives the network yolov3.
const Yolov3MaxLocal = 8

// Check returns an error if the network lacks something, or has numbers that no training can give.
func (n *Network) Check() error {
	if len(n.Tables)+len(n.formulas) == 0 || slices.Contains(slices.Collect(maps.Values(n.Tables)), nil) {
		return errors.New("there is no placements.csv, which gives the times of its steps")
	}
	if len(n.Batches) == 0 || len(n.Epochs) == 0 {
		return errors.New("there is no validation-BATCH.csv, which gives a job's work; " +
			"give `speeds` the folder of Pollux's profiles too")
	}
	if n.Batches[0] < 1 || !slices.IsSorted(n.Batches) {
		return errors.New("its batch sizes must rise from 1 or more")
	}
	for i, e := range n.Epochs {
		valid := n.Progress(i, i+1) > 0 && len(e.Gradients) == len(n.Batches)
		for _, g := range e.Gradients {
			valid = valid && min(g.Sqr, g.Var) >= 0 && g.Sqr+g.Var > 0 && !math.IsInf(g.Sqr+g.Var, 0)
		}
		if !valid {
			return fmt.Errorf("in epoch %d, progress must rise, and each batch needs grad_sqr or grad_var above 0", i+1)
		}
	}
	return nil
}

// Progress returns the progress that is made from the start of one epoch to the start of a later one.
func (n *Network) Progress(from, to int) float64 {
	if from == 0 {
		return n.Epochs[to-1].End
	}
	return n.Epochs[to-1].End - n.Epochs[from-1].End
}

// neighbours returns the indexes of the measured batches on either side of a batch,
// and the share of the way from the first to the second at which the batch lies.
func neighbours(batches []int, batch int) (left, right int, share float64) {
	for right < len(batches)-1 && batches[right] < batch {
		right++
	}
	if right == 0 || batches[right] <= batch {
		return right, right, 0
	}
	return right - 1, right, float64(batch-batches[right-1]) / float64(batches[right]-batches[right-1])
}

// Gradient returns the gradient that a job measures in an epoch at a batch.
func (n *Network) Gradient(epoch, batch int) Gradient {
	left, right, share := neighbours(n.Batches, batch)
	a, b := n.Epochs[epoch].Gradients[left], n.Epochs[epoch].Gradients[right]
	return Gradient{Sqr: a.Sqr + share*(b.Sqr-a.Sqr), Var: a.Var + share*(b.Var-a.Var)}
}

// Gain returns the progress that one step makes in an epoch at a batch. See [Limits.Gain].
func (n *Network) Gain(epoch, batch int) float64 {
	g := n.Gradient(epoch, batch)
	return (g.Sqr + g.Var) / (g.Sqr + g.Var*float64(n.Batches[0])/float64(batch))
}

// Steps returns the steps that a job needs at one batch, from the start of an epoch to the start of a later one.
func (n *Network) Steps(from, to, batch int) float64 {
	steps := 0.0
	for epoch := from; epoch < to; epoch++ {
		steps += n.Progress(epoch, epoch+1) / n.Gain(epoch, batch)
	}
	return steps
}

// MeanNoise returns the mean share of noise from the start of an epoch to the start of a later one.
func (n *Network) MeanNoise(from, to int) Noise {
	mean := &measuredNoise{batches: n.Batches, shares: make([]float64, len(n.Batches))}
	for epoch := from; epoch < to; epoch++ {
		weight := n.Progress(epoch, epoch+1) / n.Progress(from, to)
		for i, g := range n.Epochs[epoch].Gradients {
			mean.shares[i] += weight * float64(g.Share())
		}
	}
	return mean
}

// A measuredNoise is a [Noise] that interpolates between batches.
type measuredNoise struct {
	batches []int
	shares  []float64
}

func (m *measuredNoise) ShareAt(batch int) float64 {
	left, right, share := neighbours(m.batches, batch)
	return m.shares[left] + share*(m.shares[right]-m.shares[left])
}

// TypicalBatch returns a batch that is two thirds of the way up the measured ones, as that of a job on several GPUs is.
func (n *Network) TypicalBatch() int {
	return n.Batches[2*len(n.Batches)/3]
}

// A Stage is a run of epochs in which the noise changes little, so that one batch serves them all.
type Stage struct {
	From, To int // The stage has the epochs from From up to, but not including, To.

	// Now is the noise during the stage. Ahead is the mean noise in the next hours of one GPU's work.
	Now, Ahead Noise
}

// Levels is the number of equal steps into which stages and estimates divide the scale of [Limits.Maturity].
const Levels = 16

// horizon is how far a stage looks ahead, in seconds of one GPU's work. On the usual numbers of GPUs
// that is about half an hour, which is long enough for a restart to pay.
const horizon = 4 * 3600

// Stages divides the epochs into stages. A stage ends when the maturity has moved by one level.
func (n *Network) Stages() []Stage {
	profiles := n.Profiles()
	p := profiles[slices.Min(slices.Collect(maps.Keys(profiles)))]
	one := Packed(1, 1)
	reach := horizon * p.Goodput(one, p.Split(one, p.MinBatch), Share(0))
	level := func(epoch int) float64 { return Levels * p.Maturity(n.Gradient(epoch, n.TypicalBatch()).Share()) }

	var stages []Stage
	for from := 0; from < len(n.Epochs); {
		to := from + 1
		for to < len(n.Epochs) && math.Abs(level(to)-level(from)) < 1 {
			to++
		}
		end := to
		for end < len(n.Epochs) && n.Progress(from, end) < reach {
			end++
		}
		stages = append(stages, Stage{From: from, To: to, Now: n.MeanNoise(from, to), Ahead: n.MeanNoise(from, end)})
		from = to
	}
	return stages
}
