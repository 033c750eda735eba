package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/policy"
)

// Policies are the built-in ones and those of the file, by name.
type Policies map[string]*policy.Policy

func builtInPolicies() Policies {
	policies := Policies{}
	for _, name := range policy.Names() {
		policies[name], _ = policy.Named(name)
	}
	return policies
}

// Names are sorted.
func (p Policies) Names() []string { return slices.Sorted(maps.Keys(p)) }

// Named takes any letter case.
func (p Policies) Named(name string) (*policy.Policy, error) {
	if found := p[strings.ToLower(name)]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("no policy is named %.70q; use one of: %s", name, strings.Join(p.Names(), ", "))
}

// LoadPolicy reads nothing of the configuration but its policies, and for a
// built-in one not even those, so that it needs no right to the keys and secrets.
func LoadPolicy(source Source, name string) (*policy.Policy, error) {
	policies := builtInPolicies()
	if path := source.path(); path != "" && policies[strings.ToLower(name)] == nil {
		if err := decodeFile(path, func(top value) { policies.read(top) }); err != nil {
			return nil, err
		}
	}
	return policies.Named(name)
}

// read adds the file's [policies.*], each after the one that it extends.
func (p Policies) read(top value) (recipes map[string]Recipe) {
	recipes = map[string]Recipe{}
	table, ok := top.child("policies")
	if !ok {
		return nil
	}
	waiting := map[string]value{}
	for _, v := range table.entries() {
		name, err := names.Parse(v.name())
		switch _, twice := waiting[name]; {
		case err != nil:
			v.fail("%v", err)
		case p[name] != nil:
			v.fail("%s is built in; choose another name, and say extends = %[1]q", name)
		case twice:
			v.fail("there is already a policy named %s; letter case makes no difference", name)
		default:
			waiting[name] = v
		}
	}
	known := slices.Sorted(slices.Values(slices.AppendSeq(p.Names(), maps.Keys(waiting))))
	var resolve func(name string) *policy.Policy
	resolve = func(name string) *policy.Policy {
		v, ok := waiting[name]
		if !ok {
			return p[name]
		}
		delete(waiting, name)
		base, recipe := p["guarded"], Recipe{Base: "guarded"}
		if extends, ok := v.child("extends"); ok {
			parent := extends.choice(known...)
			base = resolve(parent)
			recipe = recipeIn(recipes, parent)
			if base == nil {
				base = p["guarded"]
				if parent != "" {
					extends.fail("%s extends itself by way of %s; let one of them extend a built-in policy", name, parent)
				}
			}
		}
		recipe.Steps = slices.Clone(recipe.Steps)
		p[name] = readPolicy(name, base, v, &recipe)
		recipes[name] = recipe
		return p[name]
	}
	for _, name := range known {
		resolve(name)
	}
	return recipes
}

// Recipe is a policy as a built-in one and the changes to it, so that another process can make the same.
type Recipe struct {
	Base  string
	Steps []RecipeStep
}

// RecipeStep is one call of policy.Policy.Extend.
type RecipeStep struct {
	Name string
	policy.Changes
}

func recipeIn(recipes map[string]Recipe, name string) Recipe {
	if recipe, ok := recipes[name]; ok {
		return recipe
	}
	return Recipe{Base: name}
}

// Recipe returns that of one of the Policies.
func (c *Config) Recipe(policy string) Recipe { return recipeIn(c.recipes, policy) }

// Make returns nil, which blocks, if the recipe has something that this release does not know.
func (r Recipe) Make() *policy.Policy {
	result, _ := policy.Named(r.Base)
	for i := 0; i < len(r.Steps) && result != nil; i++ {
		result, _ = result.Extend(r.Steps[i].Name, r.Steps[i].Changes)
	}
	return result
}

// readPolicy applies one change at a time, so that each problem has its line.
func readPolicy(name string, result *policy.Policy, table value, recipe *Recipe) *policy.Policy {
	apply := func(v value, line int, changes policy.Changes) {
		if extended, err := result.Extend(name, changes); err != nil {
			v.failAt(line, "%v", err)
		} else {
			result, recipe.Steps = extended, append(recipe.Steps, RecipeStep{name, changes})
		}
	}
	rules := func(changes func(rule []string) policy.Changes) func(value) {
		return func(v value) {
			line := v.line()
			for _, rule := range parsedList(v, func(rule string) (string, error) { return rule, nil }) {
				line = v.lineOfItem(rule, line)
				apply(v, line, changes([]string{rule}))
			}
		}
	}
	// Families come first: whether an allow rule can ever match depends on them.
	if families, ok := table.child("families"); ok {
		for _, v := range families.entries() {
			if verdict := v.choice("allow", "ask", "block"); verdict != "" {
				apply(v, v.line(), policy.Changes{Families: map[string]policy.Verdict{strings.ToLower(v.name()): policy.Verdict(verdict)}})
			}
		}
	}
	table.table(fields{
		"extends":  func(value) {},
		"families": func(value) {},
		"allow":    rules(func(rule []string) policy.Changes { return policy.Changes{Allow: rule} }),
		"ask":      rules(func(rule []string) policy.Changes { return policy.Changes{Ask: rule} }),
		"block":    rules(func(rule []string) policy.Changes { return policy.Changes{Block: rule} }),
		"undoable": func(v value) { apply(v, v.line(), policy.Changes{Undoable: policy.Verdict(v.choice("allow", "ask"))}) },
		"sftp":     func(v value) { apply(v, v.line(), policy.Changes{SFTP: v.choice("allow", "read-only", "block")}) },
	})
	return result
}

// IsCautious reports whether a policy lets nothing run that the agents' default would stop.
func (c *Config) IsCautious(name string) bool {
	return name == "guarded" || name == "strict" || c.cautious[name]
}

// cautiousPolicies finds those of the file that lead back to a cautious built-in one, and only forbid more on the way.
func cautiousPolicies(top value) map[string]bool {
	table, ok := top.child("policies")
	if !ok {
		return nil
	}
	cautious := map[string]bool{"guarded": true, "strict": true}
	policies := table.children()
	for range policies { // each round settles one more step of `extends`
		for _, v := range policies {
			parent := "guarded"
			if extends, ok := v.child("extends"); ok {
				parent = strings.ToLower(extends.scalar())
			}
			cautious[strings.ToLower(v.name())] = cautious[parent] && onlyForbids(v)
		}
	}
	return cautious
}

func onlyForbids(table value) bool {
	if allow, ok := table.child("allow"); ok && allow.scalar() != "[]" {
		return false
	}
	families, ok := table.child("families")
	return !ok || !slices.ContainsFunc(families.children(), func(v value) bool {
		switch family := strings.ToLower(v.name()); strings.ToLower(v.scalar()) {
		case "block":
			return false
		case "ask": // the default blocks every other family
			return !slices.Contains([]string{"unlisted", "irreversible", "unclassifiable"}, family)
		default:
			return family != "unlisted"
		}
	})
}
