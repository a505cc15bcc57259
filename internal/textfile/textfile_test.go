package textfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryEncodingGivesTheSameTextAndLimit(t *testing.T) {
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		text, err := ReadFrom(strings.NewReader(saved), 3)
		require.NoError(t, err)
		require.Equal(t, "aé", string(text))
		_, err = ReadFrom(strings.NewReader(saved), 2)
		require.ErrorIs(t, err, ErrTooLarge)
	}
}

func TestErrorsLeaveThePathOut(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "absent")} {
		_, err := Read(path, 1)
		require.Error(t, err)
		require.NotContains(t, err.Error(), folder)
	}
}
