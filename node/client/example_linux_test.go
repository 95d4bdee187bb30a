package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
)

// Run a command for each of some values, and print the results in order as they come.
func Example() {
	ctx := context.Background()
	c, err := client.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	id, err := c.SubmitJob(ctx, api.Job{
		Command: []string{"echo", "rate", "{1}", "depth", "{2}"},
		Values:  []api.Values{{List: []string{"0.1", "0.01"}}, {Range: &api.Range{First: 4, Last: 8, Step: 4}}},
	})
	if err == nil {
		err = c.Results(ctx, string(id), func(r api.Result) error {
			_, err := fmt.Print(r.Index, ": ", *r.Stdout.Text) // Text is nil for a large output, which Log gives
			return err
		})
	}
	if err == nil {
		err = c.Collected(ctx, id) // so that the job may expire
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 1: rate 0.1 depth 4
	// 2: rate 0.1 depth 8
	// 3: rate 0.01 depth 4
	// 4: rate 0.01 depth 8
}

// Send a file with a job, and fetch the one that it makes.
func ExampleClient_File() {
	ctx := context.Background()
	c, err := client.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	id, err := c.SubmitJob(ctx, api.Job{
		Command: []string{"sort", "-o", "sorted.txt", "trees.txt"},
		Files:   []api.Input{{Path: "trees.txt", Text: "oak\nash\n"}},
	})
	if err == nil {
		_, err = c.Wait(ctx, string(id))
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	file, err := c.File(ctx, string(id), 1, "sorted.txt")
	if err == nil {
		_, err = io.Copy(os.Stdout, file)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// ash
	// oak
}

// A job that fails is no error. Its status says so, and a retry runs what did not succeed.
func ExampleClient_Retry() {
	ctx := context.Background()
	c, err := client.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	wait := func() error {
		status, err := c.Wait(ctx, "flaky")
		fmt.Println(status.State, status.Succeeded, "of", status.Total)
		return err
	}
	_, err = c.SubmitJob(ctx, api.Job{
		Name: "flaky", Shell: true, Command: []string{`test "$GROVE_ATTEMPT" -ge {}`},
		Values: []api.Values{{List: []string{"1", "2"}}},
	})
	if err == nil {
		err = wait()
	}
	if err == nil {
		_, err = c.Retry(ctx, "flaky")
	}
	if err == nil {
		err = wait()
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// failed 1 of 2
	// succeeded 2 of 2
}

// A node's refusal is an *api.Error, whose Kind says whose fault it is.
func ExampleClient_Status() {
	c, err := client.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	_, err = c.Status(context.Background(), "no-such-job")
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		fmt.Println(refusal.Kind)
	}
	// Output: not_found
}
