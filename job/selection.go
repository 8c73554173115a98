package job

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/allot-sched/allot/internal/selector"
)

// TermSettings select the jobs that are rigid and those that are pinned, by any column of a
// trace or field of a snapshot. A job is selected if it meets the terms about any one column.
type TermSettings struct {
	Rigid  []string `yaml:"rigid,omitempty" help:"COLUMN=VALUE or COLUMN!=VALUE: jobs that run only at their request"`
	Pinned []string `yaml:"pinned,omitempty" help:"the same for jobs that are rigid, and are never stopped or moved"`

	Interactive Interactive `yaml:"interactive" help:"how notebooks and shells are run (default pinned)"`
}

// Interactive says how jobs are treated that look like notebooks or shells. The zero value means [PinInteractive].
type Interactive string

// The values of [Interactive].
const (
	PinInteractive      Interactive = "pinned"
	OrdinaryInteractive Interactive = "ordinary" // Such jobs are treated like any others.
)

// Choices lists the values that the setting may have.
func (Interactive) Choices() []string {
	return []string{string(PinInteractive), string(OrdinaryInteractive)}
}

// These mark a job as interactive: a word anywhere in its name, partition or quality of service, or a name that
// srun gives to a shell. Open OnDemand names its sessions sys/dashboard/APP, and TACC's idev names them idvNUMBER.
// Logs cut names short, so jupyt stands for Jupyter.
var (
	interactiveWords = []string{
		"interactive", "jupyt", "notebook", "rstudio", "vscode", "code-server", "sys/dashboard",
	}
	shellNames = []string{"bash", "zsh", "tcsh", "sh", "interact", "idv"}
)

// PinsAsInteractive reports whether a job is pinned because it looks like a notebook or a shell. A job
// that states its model, its work or its range of GPUs is a training job, whatever its name.
func (s *TermSettings) PinsAsInteractive(r *Record, qualityOfService string) bool {
	if s.Interactive == OrdinaryInteractive || r.Model != "" || r.Work > 0 || r.MinGPUs > 0 || r.MaxGPUs > 0 {
		return false
	}
	isShell := r.Name != "" && slices.Contains(shellNames, strings.TrimRightFunc(r.Name, unicode.IsDigit))
	return isShell || soundsInteractive(r.Name) || soundsInteractive(r.Partition) || soundsInteractive(qualityOfService)
}

func soundsInteractive(text string) bool {
	if text == "" {
		return false
	}
	letters := lettersOf(text)
	for i, word := range interactiveWords {
		if interactiveLetters[i]&^letters != 0 {
			continue
		}
		if before, _, found := strings.Cut(strings.ToLower(text), word); found {
			return !strings.HasSuffix(strings.TrimRight(before, "-_"), "non")
		}
	}
	return false
}

// interactiveLetters has the letters of each of the interactiveWords. A text that lacks one of a word's letters
// need not be searched for the word, which spares most jobs of a log every search.
var interactiveLetters = func() (letters []uint32) {
	for _, word := range interactiveWords {
		letters = append(letters, lettersOf(word))
	}
	return letters
}()

// lettersOf returns a set with a bit for each letter in a text, whatever its case.
// Other characters share the letters' bits.
func lettersOf(text string) (letters uint32) {
	for i := range len(text) {
		letters |= 1 << (text[i] % 32)
	}
	return letters
}

// A TermSelector applies [TermSettings] to real jobs. The zero value has the default settings.
type TermSelector struct {
	settings      TermSettings
	rigid, pinned []selector.Condition
}

// Selector parses the settings.
func (s *TermSettings) Selector() (TermSelector, error) {
	rigid, rigidErr := selector.Parse("rigid", s.Rigid)
	pinned, pinnedErr := selector.Parse("pinned", s.Pinned)
	return TermSelector{settings: *s, rigid: rigid, pinned: pinned}, errors.Join(rigidErr, pinnedErr)
}

// ElasticityOf returns the stricter of a job's own elasticity and the one that the settings give it.
// A term's column is one of the job's labels, or else a field of its record. Any other column is empty.
func (s *TermSelector) ElasticityOf(r *Record, labels map[string]string) Elasticity {
	admits := func(c selector.Condition) bool { return c.Admits(cellOf(r, labels, c.Column)) }
	switch {
	case slices.ContainsFunc(s.pinned, admits) || s.settings.PinsAsInteractive(r, labels["qos"]):
		return Pinned
	case slices.ContainsFunc(s.rigid, admits):
		return max(r.Elasticity, Rigid)
	}
	return r.Elasticity
}

// cellOf returns what a real job has in a column.
func cellOf(r *Record, labels map[string]string, column string) string {
	if value, ok := labels[column]; ok {
		return value
	}
	for name, value := range labels {
		if strings.EqualFold(name, column) {
			return value
		}
	}
	switch strings.ReplaceAll(strings.ToLower(column), "_", "") {
	case "id", "jobid":
		return r.ID
	case "name", "jobname":
		return r.Name
	case "model":
		return r.Model
	case "user":
		return r.User
	case "account":
		return r.Account
	case "partition":
		return r.Partition
	case "gpus":
		return strconv.Itoa(r.Request.Workers)
	}
	return ""
}
