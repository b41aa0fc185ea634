package main

import (
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

type logFormat string

const (
	textLogs logFormat = "text"
	jsonLogs logFormat = "json"
)

// logFlags is for the commands that keep running.
type logFlags struct {
	format logFormat
	level  slog.Level
}

func (l *logFlags) add(flags *pflag.FlagSet) {
	flags.Var(choiceOf(&l.format, textLogs, jsonLogs), "log-format", "text or json")
	flags.TextVar(&l.level, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
}

func newLog(out io.Writer, format logFormat, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == jsonLogs {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
