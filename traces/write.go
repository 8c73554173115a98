package traces

import (
	"bytes"
	"io"
	"strconv"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// outputColumns lists the columns of Allot's format, and gives a record's cell in each.
var outputColumns = []struct {
	field field
	cell  func(r *job.Record) string
}{
	{fieldID, func(r *job.Record) string { return r.ID }},
	{fieldSubmit, func(r *job.Record) string { return formatNumber(r.Submit) }},
	{fieldDuration, func(r *job.Record) string { return formatUnlessZero(r.Duration) }},
	{fieldWork, func(r *job.Record) string { return formatUnlessZero(r.Work) }},
	{fieldModel, func(r *job.Record) string { return r.Model }},
	{fieldGPUs, func(r *job.Record) string { return formatUnlessZero(float64(r.Request.Workers)) }},
	{fieldPS, func(r *job.Record) string { return formatUnlessZero(float64(r.Request.PS)) }},
	{fieldMinGPUs, func(r *job.Record) string { return formatUnlessZero(float64(r.MinGPUs)) }},
	{fieldMaxGPUs, func(r *job.Record) string { return formatUnlessZero(float64(r.MaxGPUs)) }},
	{fieldUser, func(r *job.Record) string { return r.User }},
	{fieldStart, startCell},
	{fieldAccount, func(r *job.Record) string { return r.Account }},
	{fieldPartition, func(r *job.Record) string { return r.Partition }},
	{fieldState, func(r *job.Record) string { return r.State }},
	{fieldTimeLimit, func(r *job.Record) string { return formatUnlessZero(r.TimeLimit) }},
	{fieldName, func(r *job.Record) string { return r.Name }},
	{fieldGPUType, func(r *job.Record) string { return r.GPUType }},
	{fieldAllowedGPUTypes, func(r *job.Record) string { return r.AllowedGPUTypes }},
	{fieldElasticity, elasticityCell},
	{fieldWeight, weightCell},
}

// Write writes records in Allot's format.
func Write(w io.Writer, records []job.Record) error {
	var header []string
	for _, column := range outputColumns {
		header = append(header, column.field.name())
	}
	if err := table.NewWriter(w).WriteAll([][]string{header}); err != nil {
		return err
	}

	// Each thread turns a chunk of records into text, and writes that in its turn.
	texts := make([]bytes.Buffer, parallel.Threads(0))
	format := func(thread int, c parallel.Chunk) error { return writeRows(&texts[thread], records[c.Start:c.End]) }
	write := func(thread int) error {
		_, err := texts[thread].WriteTo(w)
		return err
	}
	return parallel.ChunksInOrder(len(texts), len(records), recordsInChunk, format, write)
}

// writeRows writes a row for each record.
func writeRows(w io.Writer, records []job.Record) error {
	rows := table.NewWriter(w)
	cells := make([]string, len(outputColumns))
	for i := range records {
		for c, column := range outputColumns {
			cells[c] = column.cell(&records[i])
		}
		if err := rows.Write(cells); err != nil {
			return err
		}
	}
	rows.Flush()
	return rows.Error()
}

func startCell(r *job.Record) string {
	if !r.Logged {
		return ""
	}
	return formatNumber(r.Submit + r.Queued)
}

func elasticityCell(r *job.Record) string {
	if r.Elasticity == job.Elastic {
		return ""
	}
	return r.Elasticity.String()
}

func weightCell(r *job.Record) string {
	if r.Weight == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(r.Weight), 'f', -1, 32)
}

// formatNumber returns the shortest decimal text, without an exponent, that reads back as x.
func formatNumber(x float64) string {
	if whole := uint32(x); x > 0 && float64(whole) == x {
		// Most numbers in a trace are whole, and this is several times as fast for those.
		return strconv.FormatUint(uint64(whole), 10)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// formatUnlessZero is like formatNumber, but returns "" for 0.
func formatUnlessZero(x float64) string {
	if x == 0 {
		return ""
	}
	return formatNumber(x)
}
