package shell

import "mvdan.cc/sh/v3/syntax"

// A call is a function that has been entered and not yet left.
type call struct {
	function *function
	// forks and conditions are the Walker's, at entry.
	forks, conditions int
	// mayReturn is set once a return or exit has been passed.
	mayReturn bool
	locals    []change
}

// define records a function. Its body is judged where it is called, with the
// real arguments. One that the text never calls is judged at the end, since a
// sourced file or a hook such as command_not_found_handle may call it.
func (w *Walker) define(decl *syntax.FuncDecl) {
	if decl.Name == nil {
		w.stmt(decl.Body)
		return
	}
	f := &function{body: decl.Body}
	w.put(keyFunction+decl.Name.Value, value{function: f, defined: true, shell: w.shell})
	w.atExit = append(w.atExit, func() {
		if !f.called {
			w.Subshell(func() string { return w.call(f, []string{Unknown}) })
		}
	})
}

func (w *Walker) call(f *function, args []string) string {
	for _, c := range w.calls {
		if c.function != f {
			continue
		}
		// Recursion behind a condition is a tree walk or a retry.
		if w.forks > c.forks && w.conditions == c.conditions && !c.mayReturn {
			w.observer.Notice(ForkingFunction)
		}
		return Unknown + "\n"
	}
	f.called = true
	c := &call{function: f, forks: w.forks, conditions: w.conditions}
	w.calls = append(w.calls, c)
	w.keepLocal(keyArgs)
	w.set(keyArgs, args...)
	output := w.stmt(f.body)
	w.restore(c.locals)
	w.calls = w.calls[:len(w.calls)-1]
	return output
}

// keepLocal has the variable put back when the present function returns.
func (w *Walker) keepLocal(key string) {
	if len(w.calls) > 0 {
		c := w.calls[len(w.calls)-1]
		c.locals = append(c.locals, change{key, w.values[key]})
	}
}

// alias walks what args would run if their first word is an alias. Whether a
// shell expands aliases depends on its options, so the caller walks the
// unexpanded command as well.
func (w *Walker) alias(args []string) {
	key := keyAlias + args[0]
	if !w.lookup(key).defined {
		return
	}
	w.Subshell(func() string {
		text := w.get(key)
		w.put(key, value{})
		return w.eval(text + " " + Quote(args[1:]...))
	})
}
