package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/api/apifile"
)

// schemaFile is the name under which `judge init` saves the JSON Schema.
const schemaFile = "judge-api.schema.json"

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "init [flags] [FILE]", Short: "Write an API file to start from, which describes how to buy from your shop", Args: cobra.MaximumNArgs(1),
		Long: "Write a commented API file, by default shop.yaml, and beside it " + schemaFile + " for your editor. No file is overwritten.",
		Example: `  judge init
  judge init staging.yaml
  judge init --schema > ` + schemaFile,
	}
	schema := cmd.Flags().Bool("schema", false, "print the JSON Schema of API files, and write nothing")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *schema {
			_, err := fmt.Fprint(cmd.OutOrStdout(), apifile.Schema)
			return err
		}
		path := append(args, "shop.yaml")[0]
		switch err := writeNew(path, "# yaml-language-server: $schema="+schemaFile+"\n"+apifile.Starter); {
		case errors.Is(err, fs.ErrExist):
			return fmt.Errorf("%s exists already: name another file, as in `judge init other.yaml`", path)
		case err != nil:
			return err
		}
		if err := writeNew(filepath.Join(filepath.Dir(path), schemaFile), apifile.Schema); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		cmd.Printf("Wrote %s, and %s for your editor. Change the first to fit your shop, then run:\n\n  judge try --api %[1]s --target URL\n", path, schemaFile)
		return nil
	}
	return cmd
}

// writeNew writes a file that must not exist yet.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "try", Short: "Make a few purchases with an API file, and show each request and reply", Args: onlyFlags,
		Long: "Use each section of an API file, one request at a time. Show each request and reply, the outcome that matched, each capture, and what to change.\n" +
			"This places real orders and runs the file's SQL and commands. Use it only on a server that you are allowed to test.",
		Example: `  judge try --api shop.yaml --target http://127.0.0.1:8080
  judge try --api shop.yaml --app ./my-shop`,
	}
	var c configFlags
	flags := cmd.Flags()
	c.addAPIFlag(flags)
	c.addTargetFlags(flags)
	for _, name := range []string{"reference", "fault", "stock"} { // these are for the built-in APIs
		flags.Lookup(name).Hidden = true
	}
	c.addConnectionFlags(flags, flashjudge.DefaultDoctorWait)
	c.Settle = flags.Duration("settle", flashjudge.DefaultSettle, "how long the list of orders and the stock may lag")
	flags.BoolVar(&c.ShowSecrets, "show-secrets", false, "also show passwords, cookies, tokens and values from the environment")
	format := addFormatFlag(flags, "text", "markdown", "html")
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := c.load(cmd); err != nil {
			return err
		}
		page, err := flashjudge.Try(cmd.Context(), c.Config)
		if page == nil {
			return err
		}
		return errors.Join(err, pageWriters(page)[format.value](cmd.OutOrStdout()))
	}
	return cmd
}
