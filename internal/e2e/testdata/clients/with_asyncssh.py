"""usage: with_asyncssh.py PORT KEY KNOWN_HOSTS COMMAND TERMINAL_COMMAND"""

import asyncio
import sys

import asyncssh


async def main(port, key, known_hosts, command, terminal_command):
    async with asyncssh.connect(
        "127.0.0.1", int(port), username="shop", client_keys=[key], known_hosts=known_hosts, agent_path=None, config=None
    ) as connection:
        result = await connection.run(command, input="input")
        print(result.stdout, result.stderr, result.exit_status)

        result = await connection.run(terminal_command, term_type="vt220", term_size=(101, 31))
        print(result.stdout)

        async with connection.start_sftp_client() as sftp:
            await sftp.put("original", "uploaded")
            await sftp.get("uploaded", "downloaded")


asyncio.run(main(*sys.argv[1:]))
