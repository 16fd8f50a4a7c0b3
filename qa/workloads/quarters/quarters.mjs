function spin(turns) {
    let total = 0;
    for (let i = 0; i < turns; i++) total = (total + i) % 1021;
    return total;
}

function heavy() {
    return spin(300000);
}

function light() {
    return spin(100000);
}

for (let round = 0; ; round++) {
    globalThis.total = heavy() + light();
    if (round === 100) console.log('0 0');
}
