from faircube.cli.main import run

run()
