// Package traces reads, writes and generates job traces, and cuts them into episodes.
//
// Allot's own format is a table with the columns job_id, submit (in seconds, or a date and time), gpus, and
// duration (in seconds, at the requested size). A start and an end can stand for the duration. A job that
// names a model may give its work instead of a duration, and may leave out its GPUs.
//
// [Read] reads a file, and [ReadFrom] reads from an [io.Reader]. Both also take the logs of Slurm and of
// several public clusters as they are, and any other table once [Options] say which column is which.
// A trace that could be read in two ways is refused, and the error names the settings that would settle it.
package traces
