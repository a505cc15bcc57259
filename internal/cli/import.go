package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/finalityd/finalityd/internal/sheet"
	"github.com/finalityd/finalityd/wire"
)

// maxImportSize holds some millions of addresses.
const maxImportSize = 256 << 20

// Import is the flags of a command that can read its input from a spreadsheet.
type Import struct {
	CSV                word `placeholder:"FILE" predictor:"file" help:"Import a CSV file, or - for standard input."`
	IgnoreOtherColumns bool `help:"With --csv: pass over unknown columns instead of refusing the file."`
}

var (
	chainColumn    = sheet.Column{Name: "chainId", Aliases: []string{"chain"}}
	finalityColumn = sheet.Column{Name: "finality"}
)

// rowResult is what became of a row: the id of what it made, or why it was refused.
type rowResult struct {
	Line  int           `json:"line"`
	Value string        `json:"value"`
	ID    string        `json:"id,omitempty"`
	Error *wire.Problem `json:"error,omitempty"`
}

// importer turns rows into items, and sends those in batches.
type importer[T any] struct {
	columns []sheet.Column
	chain   ChainChoice
	item    func(*rowReader) T
	// send returns, for each item, a result with its ID or Error.
	send func([]T) ([]rowResult, error)
}

// run reads the whole file before it sends anything, and prints a result for each row.
func (im importer[T]) run(ctx context.Context, s *session, flags Import) error {
	text, err := s.readText("--csv", flags.CSV, maxImportSize)
	if err != nil {
		return err
	}
	rows, err := sheet.Read(text, sheet.Layout{Columns: im.columns, IgnoreOthers: flags.IgnoreOtherColumns})
	if err != nil {
		return misuse("--csv: %w", err)
	}
	var chainID uint64
	if slices.ContainsFunc(rows, func(row sheet.Row) bool { return row.Err == nil && row.Get(chainColumn.Name) == "" }) {
		if chainID, err = im.chain.chainID(ctx, s); err != nil {
			return err
		}
	}
	var done, refused int
	var firstRefusal string
	for batch := range slices.Chunk(rows, wire.MaxBatchItems) {
		results, err := im.sendRows(batch, chainID)
		if err != nil {
			return fmt.Errorf("the rows from line %d on have no result, and the file can safely be imported again: %w", batch[0].Line, err)
		}
		for _, result := range results {
			if result.Error != nil {
				refused, firstRefusal = refused+1, cmp.Or(firstRefusal, fmt.Sprintf("line %d: %s", result.Line, result.Error.Detail))
			}
		}
		if err := s.printResults(results); err != nil {
			return err
		}
		if done += len(batch); done < len(rows) {
			s.progress("%d of %d rows", done, len(rows))
		}
	}
	if refused > 0 && refused == len(rows) {
		return fmt.Errorf("every row was refused (%d); the first is %s", refused, firstRefusal)
	}
	if refused > 0 {
		return fmt.Errorf("%d of %d rows were refused, and the others are stored; the first is %s", refused, len(rows), firstRefusal)
	}
	s.note("every row is stored: %d", len(rows))
	return nil
}

func (im importer[T]) sendRows(rows []sheet.Row, chainID uint64) ([]rowResult, error) {
	results := make([]rowResult, len(rows))
	var items []T
	var sent []*rowResult
	for i, row := range rows {
		results[i] = rowResult{Line: row.Line, Value: row.Get(im.columns[0].Name)}
		reader := rowReader{Row: row, defaultChain: chainID}
		if item := im.item(&reader); reader.Err == nil {
			items, sent = append(items, item), append(sent, &results[i])
		} else {
			results[i].Error = &wire.Problem{Status: 422, Code: wire.CodeInvalidRequest, Detail: reader.Err.Error(), Fix: "Correct the row, and import the file again."}
		}
	}
	if len(items) == 0 {
		return results, nil
	}
	replies, err := im.send(items)
	for i, reply := range replies {
		sent[i].ID, sent[i].Error = reply.ID, reply.Error
	}
	return results, err
}

func (o *output) printResults(results []rowResult) error {
	if o.json {
		return printList(o, Listing{}, allOf(results), nil)
	}
	table := o.newTable()
	for _, result := range results {
		outcome := "ok " + result.ID
		if result.Error != nil {
			outcome = "refused " + result.Error.Error()
		}
		table.add(fmt.Sprint("line ", result.Line), fmt.Sprintf("%.66s", result.Value), outcome)
	}
	return table.Flush()
}

// wholeWithPoint is a whole number in a column of decimals. Three zeros could be thousands, and are refused.
var wholeWithPoint = regexp.MustCompile(`^(\d+)[.,]00?$`)

// rowReader reads a row's typed values, and keeps the first fault in Err.
type rowReader struct {
	sheet.Row
	defaultChain uint64
}

func (r *rowReader) parse(column string, into func([]byte) error) (given bool) {
	text := r.Get(column)
	if text == "" {
		return false
	}
	if err := into([]byte(wholeWithPoint.ReplaceAllString(text, "$1"))); err != nil && r.Err == nil {
		r.Err = fmt.Errorf("%s: %w", column, err)
	}
	return true
}

func (r *rowReader) number(column string) *uint64 {
	if n := new(number); r.parse(column, n.UnmarshalText) {
		return n.value()
	}
	return nil
}

func (r *rowReader) chainID() uint64 { return *cmp.Or(r.number(chainColumn.Name), &r.defaultChain) }

func (r *rowReader) finality(otherwise wire.Finality) wire.Finality {
	r.parse(finalityColumn.Name, otherwise.UnmarshalText)
	return otherwise
}
