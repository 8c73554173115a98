package traces

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

var errPAINeedsFolder = errors.New("for PAI, give the folder that holds pai_job_table.csv and pai_task_table.csv")

// paiTables holds the paths of the two files of Alibaba's PAI trace.
type paiTables struct {
	jobs  string
	tasks string
}

// PAI's files are named with this prefix, the name of a table, and one of the paiEndings.
const (
	paiPrefix    = "pai_"
	paiJobTable  = "job_table"
	paiTaskTable = "task_table"
)

// paiEndings lists the forms in which a table is found: plain, gzipped, or the archive in which it was published.
var paiEndings = []string{".csv", ".csv.gz", ".tar.gz"}

// findPAITables returns PAI's two tables, given the path of either table or of their folder.
// It reports whether the path seems to be one of those.
func findPAITables(path string) (paiTables, bool) {
	if inFolder, ok := findWithPAIEnding(filepath.Join(path, paiPrefix+paiJobTable)); ok {
		path = inFolder
	}
	tables := paiTables{
		jobs:  paiSibling(path, paiTaskTable, paiJobTable),
		tasks: paiSibling(path, paiJobTable, paiTaskTable),
	}
	if tables.jobs == tables.tasks {
		// The path names neither table.
		return tables, false
	}
	_, name := filepath.Split(path)
	return tables, exists(tables.tasks) || strings.Contains(name, paiPrefix)
}

// paiSibling returns the path of the wanted table, given a path that may name the other table. It prefers
// a file that is named as the given one is, and then a file with the name under which PAI published it.
func paiSibling(path, other, wanted string) string {
	dir, name := filepath.Split(path)
	sibling := dir + strings.Replace(name, other, wanted, 1)
	if exists(sibling) {
		return sibling
	}
	if published, ok := findWithPAIEnding(dir + paiPrefix + wanted); ok {
		return published
	}
	return sibling
}

// findWithPAIEnding returns the first file that exists whose path is the stem and one of the paiEndings.
func findWithPAIEnding(stem string) (path string, ok bool) {
	for _, ending := range paiEndings {
		if exists(stem + ending) {
			return stem + ending, true
		}
	}
	return "", false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
