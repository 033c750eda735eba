package e2e

import "testing"

func TestADeepTreeMovesIntoADiskCapAndOut(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// 3,000 levels make a path of 300 kB. At the bottom is a second name for the file at the top.
	atBottom := func(eachLevel, last string) string {
		return s.ssh("mia", "shop", `/usr/bin/python3 -c 'import os
name = "d" * 100
for _ in range(3000): `+eachLevel+`; os.chdir(name)
`+last+`'`).ok()
	}
	s.ssh("mia", "shop", "echo kept >top").ok()
	atBottom("os.mkdir(name)", `os.link("/workspace/top", "bottom")`)
	for _, config := range []string{"[workspaces.shop]\ndisk = \"64MiB\"\n", ""} {
		s.berth("workspace", "stop", "shop").ok()
		s.reload(team + config)
		equal(t, "the bottom", atBottom("pass", `s = os.stat("bottom"); print(s.st_nlink, s.st_uid, open("bottom").read())`), "2 1000 kept")
		equal(t, "the files are on the host", s.exists("top"), config == "")
	}
	s.berth("workspace", "delete", "shop", "--yes").ok()
}
