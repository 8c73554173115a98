package table

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// blockBytes is the size of the blocks in which a text is read.
const blockBytes = 32 << 10

// A lineReader reads the lines of a text. It fails on a line that is too long, and on too many lines.
// It makes one string of a whole block of lines, because a string for each line would cost more than parsing the line.
type lineReader struct {
	text io.Reader

	// number is the number of the line that was last asked for, and lastAllowed is the highest that it may be.
	number      int
	lastAllowed int

	// block holds whole lines, and the next line starts at offset.
	block  string
	offset int

	// partial holds what has been read beyond the block, and err is the error with which the text ended.
	partial bytes.Buffer
	err     error
}

// newLineReader returns a reader of a text that follows the given number of lines in its file.
func newLineReader(text io.Reader, linesBefore int) *lineReader {
	return &lineReader{text: text, number: linesBefore, lastAllowed: linesBefore + MaxRows}
}

// next returns the next line with its ending, which the last line may lack. After that it returns [io.EOF].
func (l *lineReader) next() (string, error) {
	l.number++
	for l.offset == len(l.block) {
		if l.err != nil {
			return "", l.err
		}
		l.readBlock()
	}
	line := l.block[l.offset:]
	if end := strings.IndexByte(line, '\n'); end >= 0 {
		line = line[:end+1]
	}
	switch {
	case len(line) > MaxLineBytes:
		return "", errLineTooLong
	case l.number > l.lastAllowed:
		return "", ErrTooManyRows
	}
	l.offset += len(line)
	return line, nil
}

// unread undoes the last call of next, which returned the given line.
func (l *lineReader) unread(line string) {
	l.offset -= len(line)
	l.number--
}

// readBlock reads more of the text, and makes a block of the lines that are then complete, if there are any.
func (l *lineReader) readBlock() {
	_, l.err = io.CopyN(&l.partial, l.text, blockBytes)
	size := bytes.LastIndexByte(l.partial.Bytes(), '\n') + 1
	switch {
	case errors.Is(l.err, io.EOF):
		size = l.partial.Len()
	case l.partial.Len()-size > MaxLineBytes:
		l.err = errLineTooLong
	}
	l.block = string(l.partial.Next(size))
	l.offset = 0
}
