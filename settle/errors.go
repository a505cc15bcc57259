package settle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/finalityd/finalityd/wire"
)

// Errors decodes revert data. A nil Errors knows the built-in errors.
type Errors struct {
	custom map[selector]errorType
}

type errorType struct {
	name   string
	inputs []*abi.Type
	advice
}

// NewErrors adds the errors of contracts' ABIs to the built-in ones. Each ABI is a JSON array, or a
// Hardhat or Foundry artifact that holds one.
func NewErrors(abis ...[]byte) (*Errors, error) {
	known := &Errors{custom: map[selector]errorType{}}
	for i, text := range abis {
		if err := known.add(text); err != nil {
			return nil, fmt.Errorf("ABI %d: %w", i+1, err)
		}
	}
	return known, nil
}

func (e *Errors) add(text []byte) error {
	text = bytes.TrimSpace(text)
	var artifact struct {
		ABI []struct {
			Type, Name string
			Inputs     []abi.ArgumentMarshaling
		}
	}
	var target any = &artifact
	if bytes.HasPrefix(text, []byte("[")) {
		target = &artifact.ABI
	}
	if err := json.Unmarshal(text, target); err != nil {
		return fmt.Errorf("not a JSON ABI or artifact: %w", err)
	}
	if artifact.ABI == nil {
		return errors.New(`neither an array nor an artifact with an "abi" member`)
	}
	for _, entry := range artifact.ABI {
		if entry.Type != "error" {
			continue
		}
		id, declared, err := declareError(entry.Name, entry.Inputs)
		if err != nil {
			return fmt.Errorf("error %q: %w", entry.Name, err)
		}
		e.custom[id] = declared
	}
	return nil
}

func declareError(name string, inputs []abi.ArgumentMarshaling) (id selector, declared errorType, err error) {
	// abi.NewType builds Go types by reflection, which panics on names and sizes that Go cannot have.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("unusable type: %v", cause)
		}
	}()
	declared.name = name
	for _, input := range inputs {
		typ, err := abi.NewType(input.Type, "", input.Components)
		if err != nil {
			return id, declared, err
		}
		declared.inputs = append(declared.inputs, &typ)
	}
	return selectorOf(name + "(" + strings.Join(mapped(declared.inputs, (*abi.Type).String), ",") + ")"), declared, nil
}

// Past these limits revert data is reported undecoded.
const (
	maxRevertData   = 8 << 10
	maxRevertValues = 256
)

// decode returns nil for data that is no known error.
func (e *Errors) decode(data []byte) *wire.ContractError {
	if len(data) < len(selector{}) || len(data) > maxRevertData {
		return nil
	}
	id := selector(data)
	declared, known := builtInErrors[id]
	if !known && e != nil {
		declared, known = e.custom[id]
	}
	reader := valueReader{budget: maxRevertValues}
	args, _ := reader.sequence(data[len(id):], 0, len(declared.inputs), func(i int) *abi.Type { return declared.inputs[i] })
	if !known || reader.failed {
		return nil
	}
	if id == panicSelector {
		declared.advice = panicAdvice(args[0])
	}
	return &wire.ContractError{Name: declared.name, Args: args, Data: hexutil.Encode(data), ID: declared.id, Why: declared.why, Fix: declared.fix}
}

func describe(decoded *wire.ContractError) string {
	if decoded.Name == "Error" && len(decoded.Args) == 1 {
		return fmt.Sprint(decoded.Args[0])
	}
	return decoded.Name + "(" + strings.Join(mapped(decoded.Args, func(arg any) string { return fmt.Sprint(arg) }), ", ") + ")"
}
