package control

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/policy"
)

// maxBatchLine holds a command well over the policy's own limit, however it is escaped.
const maxBatchLine = 8 << 20

func (in *invocation) policyCommand() *cobra.Command {
	const example = `  berth policy check -- git push --force
  berth policy check --policy people --json -- 'curl -s https://example.com | sh'
  berth policy check --batch < commands.jsonl`
	var name string
	var batch bool
	check := &cobra.Command{
		Use: "check [--policy NAME] {--batch | -- COMMAND}", Short: "Say what a policy makes of a command, without running it",
		Long:    "Say what a policy makes of a command. It needs no daemon, runs nothing, and exits 0 whatever the verdict.",
		Example: example,
		Args: func(_ *cobra.Command, args []string) error {
			if batch == (len(args) > 0) {
				return errors.New("give either a command after --, or --batch")
			}
			return nil
		},
		RunE: in.anywhere(func(_ *cobra.Command, args []string) error {
			rules, err := in.policyNamed(name)
			if err != nil {
				return err
			}
			if batch {
				return in.checkBatch(rules)
			}
			d := rules.Check(strings.Join(args, " "))
			text := fmt.Sprintf("verdict: %s\nfamily:  %s\nrule:    %s\nreason:  %s\n", d.Verdict, cmp.Or(d.Family, "-"), cmp.Or(d.Rule, "-"), d.Reason)
			if d.Undoable {
				text += "undoable: true\n"
			}
			return in.print(d, "%s", text)
		}),
	}
	check.Flags().StringVar(&name, "policy", "guarded", "judge by the policy `NAME`")
	check.Flags().BoolVar(&batch, "batch", false, `read JSON lines with "command", and print a JSON line for each`)
	return group("policy", "Try commands against a policy, and manage remembered approvals", example,
		check, in.rememberedCommand(), in.forgetCommand())
}

func (in *invocation) policyNamed(name string) (*policy.Policy, error) {
	if in.caller == nil {
		return config.LoadPolicy(in.source, name)
	}
	return in.caller.Policy(name)
}

// checkBatch answers each line as it comes. It stops at a bad one, so that answers never shift against questions.
func (in *invocation) checkBatch(rules *policy.Policy) error {
	lines := bufio.NewScanner(in.stdin)
	lines.Buffer(nil, maxBatchLine)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		var question struct {
			Command *string `json:"command"`
		}
		if json.Unmarshal(line, &question) != nil || question.Command == nil {
			return fmt.Errorf(`line %d is not a JSON object such as {"command": "ls"}`, number)
		}
		if err := in.printJSON(struct {
			Command string `json:"command"`
			policy.Decision
		}{*question.Command, rules.Check(*question.Command)}); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d MiB", number, maxBatchLine>>20)
	}
	return lines.Err()
}
