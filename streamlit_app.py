from tokcore.ui import shell

shell.run()
