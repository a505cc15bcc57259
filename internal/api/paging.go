package api

import (
	"cmp"
	"strconv"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

// Paging is the parameters of a list.
type Paging struct {
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

var errBadAfter = wire.Invalid("after", "is not a next that this list gave out")

// pageOf makes a page from up to limit+1 rows; the extra one shows that more follow. view returns a
// row's item and its cursor.
func pageOf[R, T any](rows []R, limit int, view func(R) (item T, cursor string)) wire.List[T] {
	page := wire.List[T]{Items: make([]T, min(len(rows), limit))}
	var cursor string
	for i := range page.Items {
		page.Items[i], cursor = view(rows[i])
	}
	if len(rows) > limit {
		page.Next = &cursor
	}
	return page
}

// position reads the cursor of a list that is ordered by a number.
func (p Paging) position(otherwise int64) (int64, error) {
	if p.After == "" {
		return otherwise, nil
	}
	position, err := strconv.ParseUint(p.After, 10, 63)
	if err != nil {
		return 0, errBadAfter
	}
	return int64(position), nil
}

// afterID reads the cursor of a list that rises by id.
func (p Paging) afterID() (uuid.UUID, error) {
	id, err := uuid.Parse(cmp.Or(p.After, uuid.Nil.String()))
	if err != nil {
		return id, errBadAfter
	}
	return id, nil
}

func viewPlaced[T any](row schema.Placed[T]) (T, string) {
	return row.Item, strconv.FormatInt(row.Position, 10)
}
