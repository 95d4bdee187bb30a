package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/sim/eval"
)

func newEvalProfileCommand(o *evalOptions) *cobra.Command {
	vigilance := profile.Vigilance
	cmd := newEvalKindCommand(o, func() eval.Kind { return eval.Profile(vigilance) },
		"Sort rows of numbers into classes with ART-2A", "a table of numbers, and optionally a column of classes to compare with")
	cmd.Flags().Var(flagValue{operand: "X", initial: fmt.Sprint(vigilance), set: func(text string) (err error) {
		if vigilance, err = strconv.ParseFloat(text, 64); err != nil || !(vigilance >= 0 && vigilance <= 1) {
			return errors.New("write a number from 0 to 1, such as 0.95")
		}
		return nil
	}}, "vigilance", "the least cosine between a row and its class; a higher one makes more classes")
	return cmd
}
