package policy_test

import "testing"

func TestOnlyHarmToTheWorkspacesFilesIsUndoable(t *testing.T) {
	guarded := named(t, "guarded")
	for command, want := range map[string]bool{
		"rm -rf build": true, "rm -rf ~/a /tmp/b": true, `rm -rf "$DIR"/*`: true, "git reset --hard && git clean -fd": true,
		"find . -name '*.o' -delete": true, "cd app && git branch -D old": true, "rm -r .git": true,
		"ssh host rm -r .git": false, "rm -rf build && stripe customers delete a": false,
		"ls": false, "rm -rf ~": false, "rm -rf /opt/data": false, "rm -rf ../other": false, "git -C /srv/api reset --hard": false,
		"rm -rf build; git push --force": false, "ssh host rm -rf build": false, "crontab -r": false, "$CMD": false,
	} {
		if got := guarded.Check(command); got.Undoable != want {
			t.Errorf("%s: %+v", command, got)
		}
	}
}
