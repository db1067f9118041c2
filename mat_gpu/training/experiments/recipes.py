HEAD_EPOCHS = 50


def default_recipe():
    pass
