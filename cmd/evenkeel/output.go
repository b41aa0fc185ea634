package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
	protobuf "google.golang.org/protobuf/proto"

	"evenkeel/balancer/api"
	"evenkeel/cmd/evenkeel/show"
)

// output is the value of --output.
type output string

const (
	asTable        output = "table"
	asJSON         output = "json"
	asReassignment output = "reassignment"
)

func outputFlag(cmd *cobra.Command, more ...output) *output {
	chosen, choices, usage := new(output), append([]output{asTable, asJSON}, more...), "table or json"
	if len(more) > 0 {
		usage = "table, json, or reassignment for kafka-reassign-partitions"
	}
	cmd.Flags().VarP(choiceOf(chosen, choices...), "output", "o", usage)
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	return chosen
}

// print writes a result as JSON, or for a person.
func (o output) print(cmd *cobra.Command, result protobuf.Message, forPerson func(*show.Page)) error {
	if o != asJSON {
		forPerson(show.NewPage(cmd.OutOrStdout()))
		return nil
	}
	data, err := api.JSON.Marshal(result)
	if err != nil {
		return err
	}
	var indented bytes.Buffer // also evens out the blanks, which protojson varies on purpose
	if err := json.Indent(&indented, append(data, '\n'), "", "  "); err != nil {
		return err
	}
	_, err = io.Copy(cmd.OutOrStdout(), &indented)
	return err
}

// say is print for a result that takes a person one line.
func (o output) say(cmd *cobra.Command, result protobuf.Message, format string, args ...any) error {
	return o.print(cmd, result, func(page *show.Page) { page.Line(show.Plain, format, args...) })
}

// printValue is print for a result that is not a message of the API.
func printValue[T any](cmd *cobra.Command, o output, result T, forPerson func(*show.Page)) error {
	if o != asJSON {
		forPerson(show.NewPage(cmd.OutOrStdout()))
		return nil
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
