from tokcore.ui import extend, picker, shell, widgets

shell.enter()
widgets.heading("Extend", "Learn a vocabulary for your text, and see what each size buys.")

if tokenizer := picker.pick_one():
    with widgets.contained():
        extend.show(tokenizer)
