// Holds no Go. This file keeps ./... out of node_modules, where some packages do.
module github.com/berth-ssh/berth/internal/web/ui
