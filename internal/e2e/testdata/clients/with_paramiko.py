"""usage: with_paramiko.py PORT KEY KNOWN_HOSTS COMMAND TERMINAL_COMMAND"""

import sys

import paramiko

port, key, known_hosts, command, terminal_command = sys.argv[1:]

with paramiko.SSHClient() as client:
    client.load_system_host_keys(known_hosts)
    client.connect("127.0.0.1", int(port), "shop", key_filename=key, allow_agent=False, look_for_keys=False)

    stdin, stdout, stderr = client.exec_command(command)
    stdin.write("input")
    stdin.channel.shutdown_write()
    print(stdout.read().decode(), stderr.read().decode(), stdout.channel.recv_exit_status())

    terminal = client.get_transport().open_session()
    terminal.get_pty("vt220", width=101, height=31)
    terminal.exec_command(terminal_command)
    print(terminal.makefile().read().decode())

    with client.open_sftp() as sftp:
        sftp.put("original", "uploaded")
        sftp.get("uploaded", "downloaded")
