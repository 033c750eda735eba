#!/bin/sh
echo 'sudo: nobody is root in a berth workspace. For system packages, use `berth install PACKAGE...`;' \
	'pip install, npm install -g and go install work without sudo' >&2
exit 1
