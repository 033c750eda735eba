package state

import "path/filepath"

// The files that a workspace has in the server's state directory, if it runs in a pod.
const (
	podFile     = "pod.json"
	summaryFile = "checkpoints.json"
)

// LinkKey is what the certificates of the server and its pods are derived from.
func (d *Dir) LinkKey() ([]byte, error) { return d.key("link.key") }

// ReadPod fills record with what WritePod last wrote, if anything. directory is a workspace's name, or the last part of a scrap's path.
func (d *Dir) ReadPod(directory string, record any) error {
	return d.readJSON(filepath.Join(workspacesDir, directory, podFile), record, "restore it from a backup")
}

// WritePod replaces what is known of a workspace's pod and volume.
func (d *Dir) WritePod(name string, record any) error {
	return d.writeJSON(filepath.Join(workspacesDir, name, podFile), record)
}

// ReadSummary fills summary with what WriteSummary last wrote, if anything.
func (d *Dir) ReadSummary(name string, summary any) error {
	return d.readJSON(filepath.Join(workspacesDir, name, summaryFile), summary, "remove it")
}

// WriteSummary replaces the list of the checkpoints that are on a stopped workspace's volume.
func (d *Dir) WriteSummary(name string, summary any) error {
	return d.writeJSON(filepath.Join(workspacesDir, name, summaryFile), summary)
}
