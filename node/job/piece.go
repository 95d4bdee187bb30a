package job

import "slices"

// Piece is a stretch of a word: fixed text, or one value. Pieces let a search for files
// go through each axis once, however many tasks the axes multiply to.
type Piece struct {
	Text string // if Count is 0
	// The value changes every Stride tasks, and comes round after Count changes.
	// Pieces with the same Stride and Count change together.
	Stride, Count int
	// First and Step give the values if they are numbers; else Step is 0.
	First, Step int64

	cell cell
	edit placeholder
}

// Value returns what a piece that is not fixed is in task i.
func (p *Piece) Value(i Index) string { return p.edit.apply(p.cell.value(i)) }

// Pieces returns each of the words that Fill gives, in pieces.
func (p Pattern) Pieces() [][]Piece {
	var word []Piece
	for k, text := range p.text {
		if text != "" {
			word = append(word, Piece{Text: text})
		}
		if k == len(p.holes) {
			break
		}
		values := p.template.pieces(p.holes[k].placeholder)
		if p.bare() {
			return slices.Collect(slices.Chunk(values, 1))
		}
		for n, value := range values {
			if n > 0 {
				word = append(word, Piece{Text: " "})
			}
			word = append(word, value)
		}
	}
	return [][]Piece{word}
}

func (t *Template) pieces(p placeholder) (pieces []Piece) {
	cells := t.cells
	switch {
	case p.edit == "#":
		total := cells[0].stride * cells[0].axis.Len()
		cells = []cell{{axis: &Axis{First: 1, Step: 1, Count: uint32(total)}, stride: 1}}
	case p.value > 0:
		cells = cells[p.value-1 : p.value]
	}
	for _, c := range cells {
		piece := Piece{Stride: c.stride, Count: c.axis.Len(), cell: c, edit: p}
		switch {
		case piece.Count == 1 && c.axis.List == nil, c.axis.List == nil && p.edit == "//":
			piece = Piece{Text: piece.Value(1)}
		case c.axis.List == nil:
			piece.First, piece.Step = c.axis.First, c.axis.Step
		}
		pieces = append(pieces, piece)
	}
	return pieces
}
