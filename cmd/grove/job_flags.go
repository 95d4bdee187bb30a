package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/request"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
)

const jobHelp = `A job has one task for each value, or for each combination if there are several
groups. Values come after :::, or from --array, --lines or --table. They replace:

  {}    the value             {1} {2}  the value from the first, second group
  {.}   without extension     {/}      without directory
  {//}  its directory         {/.}     without directory or extension
  {#}   the task's index      {NAME}   the table's column of that name

Without a placeholder, values from ::: and --lines are added to the command's end.
No shell is involved unless you ask for --shell.

Each task runs in a folder of its own, with copies of the files and folders under
the current directory that its command or values name. A script brings the source
files beside it, and -i adds more. What a task creates is kept with its result;
what matches -o is written here. Absolute paths never travel.

A WebAssembly module (WASI preview 1) as COMMAND runs on nodes of any system.`

// jobOptions holds the flags that run and submit share.
type jobOptions struct {
	request.Request
	dryRun, json bool
	warned       bool // submit has said why the job cannot start
}

func (o *jobOptions) addFlags(cmd *cobra.Command) {
	source := func(operand string, parse func(string) request.Source) flagValue {
		return flagValue{operand: operand, set: func(text string) error {
			o.Sources = append(o.Sources, parse(text))
			return nil
		}}
	}
	cmd.DisableFlagsInUseLine = true
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.SortFlags = false
	flags.Var(source("A-B[:STEP]", request.Array), "array", "use the numbers from A to B as values")
	flags.Var(source("FILE", request.Lines), "lines", "use each line of FILE as a value; - is standard input")
	flags.Var(source("FILE", request.Table), "table", "run a task for each row of a CSV or TSV file with a header")
	flags.BoolVar(&o.Shell, "shell", false, "run the command as a line of /bin/sh, with every value quoted")

	flags.VarP(listFlag(&o.Delivery.Inputs, "PATH"), "input", "i", "also send this file, folder or glob; may have placeholders")
	flags.VarP(listFlag(&o.Delivery.Outputs, "GLOB"), "output", "o", "write here the created files that match; may have placeholders")
	flags.BoolVar(&o.Delivery.Overwrite, "overwrite", false, overwriteHelp)

	flags.Var(countFlag(&o.Needs.CPUs, 1, job.MaxCPUs), "cpus", "give each task N slots of one node")
	flags.Var(flagValue{operand: "SIZE", set: func(text string) (err error) {
		if o.Needs.Memory, err = config.ParseSize(text); err == nil && o.Needs.Memory == 0 {
			err = errors.New("use a size above zero, such as 512M or 4G")
		}
		return err
	}}, "memory", "set this much aside for each task, and fail one that uses more: 512M, 4G")
	flags.Var(countFlag(&o.Needs.GPUs, 0, job.MaxGPUs), "gpus", "give each task N GPUs of its own")
	flags.Var(listFlag(&o.Needs.Require, "KEY=VALUE"), "require", "run only on nodes with this label, such as arch=arm64")
	flags.BoolVar(&o.Needs.Net, "net", false, "give tasks the network; other nodes need --allow-net")
	flags.Var(durationFlag(&o.TimeLimit), "time-limit", "fail a task that runs longer than this, such as 90s or 2h")

	flags.Var(textFlag(&o.Name, "NAME"), "name", "name the job, for use in place of its ID")
	flags.StringArrayVar(&o.Env, "env", nil, "set `NAME=VALUE` for the tasks; NAME alone passes your own value")
	flags.Var(countFlag(&o.Retries, 0, job.MaxRetries), "retries", "run a task that fails up to N more times")
	flags.Var(textFlag(&o.Checkpoint, "DIR"), "checkpoint", "a task that must move gets SIGTERM, and resumes elsewhere with this folder")
	flags.Var(countFlag(&o.Priority, -job.MaxPriority, job.MaxPriority), "priority", "go before your own jobs that have a lower N (default 0)")
	flags.Var(listFlag(&o.After, "JOB"), "after", "start once JOB has succeeded, with the files that it created")
	flags.Var(countFlag(&o.Ranks, 1, job.MaxRanks), "ranks", "run N copies that start, stop and are retried as one, as for MPI")
	flags.BoolVar(&o.Volunteers, "volunteers", false, "let volunteers' nodes see and run the job")
	flags.Var(countFlag(&o.Verify, 1, job.MaxVerify), "verify", "accept a result when N nodes from different invitations agree on its exit code, stdout and files")
	flags.BoolVar(&o.dryRun, "dry-run", false, "list what would run and travel, and submit nothing")
	flags.BoolVar(&o.json, "json", false, "with --dry-run, print JSON")
}
