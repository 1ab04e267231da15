package terminal

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const (
	columnGapWidth = 2
	// maxPipedColumnWidth bounds a truncatable column if the output is not a terminal.
	maxPipedColumnWidth = 100
	tableBufferBytes    = 16 << 10
)

// Column is the title of a table column and its layout constraints.
type Column struct {
	Title string
	// MinWidth is the width down to which the column may be truncated. If it is 0, the column is never truncated.
	MinWidth int
	// IsOptional allows omitting the column if truncation is not enough. The rightmost column is omitted first.
	IsOptional bool
	// IsDetail moves the column to a second line of each row, unless the whole table fits without truncation.
	IsDetail       bool
	IsRightAligned bool
}

// Table is a grid of fields that is laid out for the width of a screen.
type Table struct {
	Columns []Column
	rows    [][]Field
}

// AddRow appends a row, which must have one field for each column.
func (t *Table) AddRow(row ...Field) {
	for i := range row {
		row[i].Text = SanitizeText(row[i].Text)
	}
	t.rows = append(t.rows, row)
}

// AddTextRow is AddRow for unstyled text.
func (t *Table) AddTextRow(texts ...string) {
	row := make([]Field, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	t.AddRow(row...)
}

// PrintTable prints a header line and one line for each row. It omits the columns that are empty in every row.
func (s *Screen) PrintTable(table *Table) {
	widths := table.computeWidths(s.Width)
	output := bufio.NewWriterSize(s.writer, tableBufferBytes)
	defer output.Flush()
	var header []Field
	for _, column := range table.Columns {
		header = append(header, Field{column.Title, Faint})
	}
	var line []byte
	for rowIndex, row := range append([][]Field{header}, table.rows...) {
		line = line[:0]
		for i, field := range row {
			if widths[i] == 0 {
				continue
			}
			text, width := truncateText(field.Text, widths[i])
			if table.Columns[i].IsRightAligned {
				line = append(line, strings.Repeat(" ", widths[i]-width)...)
				width = widths[i]
			}
			line = append(line, s.applyStyle(field.Style, text)...)
			line = append(line, strings.Repeat(" ", widths[i]-width+columnGapWidth)...)
		}
		_, _ = output.Write(append(bytes.TrimRight(line, " "), '\n'))
		if details := table.joinDetails(row, widths); details != "" && rowIndex > 0 {
			text, _ := truncateText(strings.Repeat(" ", widths[0]+columnGapWidth)+details, s.Width)
			_, _ = output.WriteString(s.applyStyle(Faint, text) + "\n")
		}
	}
}

// joinDetails returns the fields of row that belong on its second line.
func (t *Table) joinDetails(row []Field, widths []int) string {
	var texts []string
	for i, field := range row {
		if t.Columns[i].IsDetail && widths[i] == 0 && field.Text != "" {
			texts = append(texts, field.Text)
		}
	}
	return strings.Join(texts, " · ")
}

// computeWidths returns the width of each column, or 0 for an omitted one.
func (t *Table) computeWidths(screenWidth int) []int {
	widths := make([]int, len(t.Columns))
	minWidths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = t.measureColumn(i)
		minWidths[i] = widths[i]
		if column.MinWidth > 0 {
			widths[i] = min(widths[i], cmp.Or(screenWidth, maxPipedColumnWidth))
			minWidths[i] = min(widths[i], column.MinWidth)
		}
	}
	if screenWidth == 0 {
		return widths
	}
	isTooWide := sumWidths(widths) > screenWidth
	for i, column := range t.Columns {
		if column.IsDetail && isTooWide {
			widths[i], minWidths[i] = 0, 0
		}
	}
	for i, column := range slices.Backward(t.Columns) {
		if column.IsOptional && sumWidths(minWidths) > screenWidth {
			widths[i], minWidths[i] = 0, 0
		}
	}
	for sumWidths(widths) > screenWidth {
		index := selectColumnToShrink(widths, minWidths)
		if index < 0 {
			break
		}
		widths[index]--
	}
	return widths
}

// measureColumn returns the untruncated width of the column at index, or 0 if all its fields are empty.
func (t *Table) measureColumn(index int) int {
	width := 0
	for _, row := range t.rows {
		width = max(width, measureWidth(row[index].Text))
	}
	if width == 0 {
		return 0
	}
	return max(width, len(t.Columns[index].Title))
}

// selectColumnToShrink returns the index with the largest ratio of width to minimum width, or -1 if none exceeds 1.
func selectColumnToShrink(widths, minWidths []int) int {
	selected := -1
	for i, width := range widths {
		if width > minWidths[i] && (selected < 0 || width*minWidths[selected] > widths[selected]*minWidths[i]) {
			selected = i
		}
	}
	return selected
}

// sumWidths returns the width of a line, including the gaps between its columns.
func sumWidths(widths []int) int {
	sum := -columnGapWidth
	for _, width := range widths {
		if width > 0 {
			sum += width + columnGapWidth
		}
	}
	return sum
}
