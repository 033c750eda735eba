package control

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) inboxCommand() *cobra.Command {
	var watch bool
	c := &cobra.Command{
		Use: "inbox [--watch]", Short: "List what waits for a person", Args: exactly(0),
		Long: `List the commands that wait for approval and the prompts that wait for input, in all your workspaces.
--watch shows each as it comes, and takes a key: y approves, r approves and remembers, n denies,
w denies and says why, a answers a prompt, s skips, q quits. Over SSH, give ssh -t for that.`,
		Example: `  berth inbox --json
  ssh -t shop@berth berth inbox --watch`,
	}
	c.RunE = func(c *cobra.Command, args []string) error {
		kind := noInput
		if watch && !in.json {
			kind = keyed
		}
		return in.live(kind, func(c *cobra.Command, _ []string) error {
			name, err := in.picked()
			if err != nil {
				return err
			}
			if watch {
				return in.watchInbox(c.Context(), name)
			}
			requests, _, err := in.caller.Inbox().List(name)
			if err == nil && len(requests) == 0 && !in.json {
				in.console.Say("nothing waits for a person")
			}
			for i := 0; i < len(requests) && err == nil; i++ {
				err = in.printRequest(requests[i])
			}
			return err
		})(c, args)
	}
	c.Flags().BoolVarP(&watch, "watch", "w", false, "follow the inbox, and answer with a key")
	return c
}

func (in *invocation) printRequest(r approval.Request) error {
	who := r.User
	if r.Program != "" {
		who = r.Program + ", run by " + r.User
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s  %s ago\n", r.ID, r.Kind, age(r.Created))
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-10s %s\n", label, printable(value))
		}
	}
	line("user", who)
	line("workspace", r.Workspace)
	line("directory", r.Directory)
	if r.Kind == approval.HTTP {
		line("request", r.Method+" https://"+r.Host+r.Path)
	} else {
		line("command", r.Command)
	}
	for _, update := range r.Refs {
		line("branch", fmt.Sprintf("%s: %s -> %s", update.Branch(), update.Old, update.New))
	}
	line("prompt", r.Prompt)
	line("reason", strings.TrimPrefix(r.Family+": "+r.Reason, ": "))
	if r.Hidden {
		line("hidden", "the answer is not shown or kept")
	}
	line("remember", strings.Join(r.Shapes, "; "))
	return in.print(r, "%s\n", text.String())
}

// age is a duration in its two largest units.
func age(since time.Time) string {
	switch d := max(0, time.Since(since)); {
	case d >= 24*time.Hour:
		return fmt.Sprintf("%dd%dh", int(d.Hours())/24, int(d.Hours())%24)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", int(d.Hours()), int(d.Minutes())%60)
	default:
		return d.Truncate(time.Second).String()
	}
}

func (in *invocation) approveCommand() *cobra.Command {
	var remember bool
	c := &cobra.Command{
		Use: "approve ID [--remember]", Short: "Let a held command run, once", Args: exactly(1),
		Long: `Let a held command run, once. If it has stopped waiting, the approval is kept for the same user's next
identical command in that workspace and directory.`,
		Example: `  berth approve k3v7q2m4xa
  ssh shop@berth berth approve k3v7q2m4xa --remember`,
		RunE: in.inDaemon(func(_ *cobra.Command, args []string) error { return in.approve(args[0], remember) }),
	}
	c.Flags().BoolVar(&remember, "remember", false, "also allow commands of this shape from now on, for this user and workspace")
	return c
}

func (in *invocation) approve(id string, remember bool) error {
	result, err := in.caller.Inbox().Approve(id, remember)
	if err != nil {
		return err
	}
	text := "approved " + result.ID + "; it runs when its user sends it again\n"
	if result.Used {
		text = "approved " + result.ID + "\n"
	}
	for _, rule := range result.Remembered {
		text += fmt.Sprintf("remembered for %s in %s: %s\n", rule.User, rule.Workspace, printable(rule.Rule))
	}
	return in.print(result, "%s", text)
}

func (in *invocation) denyCommand() *cobra.Command {
	var reason string
	c := &cobra.Command{
		Use: "deny ID [--reason TEXT]", Short: "Refuse a held command, or reject a prompt", Args: exactly(1),
		Long: `Refuse a held command, or reject a prompt. The agent is told the reason. If it has stopped waiting,
it is told when it sends the same command again.`,
		Example: `  berth deny k3v7q2m4xa
  berth deny k3v7q2m4xa --reason 'push to a new branch instead'`,
		RunE: in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.Inbox().Deny(args[0], reason) }),
	}
	c.Flags().StringVar(&reason, "reason", "", "tell the agent `TEXT`")
	return c
}

func (in *invocation) answerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "answer ID", Short: "Answer a prompt with a line from standard input", Args: exactly(1),
		Long: "Answer a prompt with a line from standard input. On a terminal it asks, and does not show a hidden answer.",
		Example: `  ssh -t shop@berth berth answer k3v7q2m4xa
  echo yes | berth answer k3v7q2m4xa`,
		RunE: in.live(keyed, func(c *cobra.Command, args []string) error {
			r, err := in.caller.Inbox().Prompt(args[0])
			if err != nil {
				return err
			}
			if in.console.Terminal() != nil {
				return in.askAndAnswer(c.Context(), r.Request)
			}
			line, err := in.readAll(c, judge.MaxAnswer+3)
			if err != nil {
				return err
			}
			if len(line) == 0 {
				return fmt.Errorf("standard input is empty; send a line, or reject the prompt with `berth deny %s`", r.ID)
			}
			return in.caller.Answer(c.Context(), r.ID, strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r"))
		}),
	}
}

func (in *invocation) requestInputCommand() *cobra.Command {
	var prompt string
	var hidden bool
	var timeout time.Duration
	c := &cobra.Command{
		Use: "request-input ID --prompt TEXT [--hidden]", Short: "Ask a person to answer a program's prompt, and wait", Args: exactly(1),
		Long: `Ask a person to answer a prompt in a terminal, and wait. Their line is typed there, and is not printed here.
With --hidden, the program must have turned echo off. Exits 126 if they reject it.`,
		Example: `  ssh shop@berth 'berth request-input k3v7q2m4xa --prompt "npm wants a one-time code" --hidden'`,
		RunE: in.onSession(noInput, func(c *cobra.Command, h *workspace.Handle, _ []string) error {
			answered, err := h.RequestInput(c.Context(), prompt, hidden, workspace.After(timeout), in.console.Say)
			if err != nil {
				return err
			}
			return in.print(answered, "")
		}),
	}
	c.Flags().StringVar(&prompt, "prompt", "", "show the person `TEXT`")
	c.Flags().BoolVar(&hidden, "hidden", false, "the answer is a secret")
	c.Flags().Var(durationFlag{&timeout}, "timeout", "stop waiting after `T`, and leave the request open")
	_ = c.MarkFlagRequired("prompt")
	return c
}

func (in *invocation) rememberedCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remembered", Short: "List the approvals given with --remember", Args: exactly(0),
		Example: "  berth policy remembered --workspace shop",
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			name, err := in.picked()
			if err != nil {
				return err
			}
			rules, err := in.caller.Inbox().Remembered(name)
			if err != nil {
				return err
			}
			return table(in, rules, "ID WORKSPACE USER APPROVER CREATED RULE", func(r approval.Rule) []string {
				return []string{r.ID, r.Workspace, r.User, r.Approver, timeCell(&r.Created), r.Rule}
			})
		}),
	}
}

func (in *invocation) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "forget ID", Short: "Remove a remembered approval", Args: exactly(1),
		Example: "  berth policy forget k3v7q2m4xa",
		RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.Inbox().Forget(args[0]) }),
	}
}
