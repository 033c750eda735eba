package doctor

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/hostetc"
)

// maxSuggested keeps the report to a few lines.
const maxSuggested = 12

// toolSettings are where hosts set up the tools that people use in a workspace. No package has these files.
var toolSettings = []string{
	"/etc/gitconfig", "/etc/gitattributes", "/etc/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/etc/gemrc", "/etc/conda/*", "/etc/mercurial/hgrc.d/*",
	"/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_config.d/*", "/etc/profile.d/*", "/etc/vim/vimrc.local", "/etc/tmux.conf", "/etc/chromium.d/*",
	"/etc/php/*/cli/php.ini", "/etc/php/*/mods-available/*", "/etc/krb5.conf", "/etc/odbcinst.ini",
}

// etc says what workspaces lack of the host's /etc, and how to give it to them.
func etc(cfg *config.Config) Result {
	survey, err := (&hostetc.Host{Root: "/"}).Survey(cfg.HostEtc())
	if err := errors.Join(survey.Problems...); err != nil {
		return Result{"etc", Warning, strings.ReplaceAll(err.Error(), "\n", ", and "), "mend that, or take the path out of `host_etc`"}
	}
	if err != nil {
		return Result{"etc", Warning, err.Error() + ", so workspaces get little of /etc", "name the settings that programs need in `host_etc`"}
	}
	r := Result{Check: "etc", Status: OK, Detail: "workspaces have the unedited files of the host's packages"}
	if missed := suggestions(survey); len(missed) > 0 {
		r.Fix = fmt.Sprintf("to add your own settings, check that they hold no secret, and put this in [defaults]: host_etc = [%s]", strings.Join(missed, ", "))
	}
	return r
}

func suggestions(survey *hostetc.Survey) (quoted []string) {
	var wanted []string
	for _, pattern := range toolSettings {
		for _, name := range survey.Unpackaged {
			if matched, _ := path.Match(pattern, name); matched {
				wanted = append(wanted, name)
			}
		}
	}
	for _, name := range slices.Concat(wanted, survey.Edited) {
		if _, named := survey.Tree[name]; !named && len(quoted) < maxSuggested {
			quoted = append(quoted, strconv.Quote(name))
		}
	}
	return quoted
}
