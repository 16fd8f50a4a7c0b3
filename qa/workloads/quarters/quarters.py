# Each program here spends three quarters of its time under heavy() and a quarter under light().
def spin(turns):
    total = 0
    for i in range(turns):
        total = (total + i) % 1021
    return total


def heavy():
    return spin(30000)


def light():
    return spin(10000)


print("0 0", flush=True)
while True:
    heavy()
    light()
