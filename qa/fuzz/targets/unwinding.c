/* What a target's files say of its stacks: CFI expressions, machine code, ELF, and Go's tables. */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"
#include "symbols/elf_file.h"
#include "unwind/code/code.h"
#include "unwind/expression.h"
#include "unwind/tables.h"

#include <dwarf.h>
#include <fcntl.h>

enum {
    STACK_START = 0x7000,
    STACK_WORDS = 64
};

/* Every word, and every register, points into the stack. */
static struct stack whole_stack(void)
{
    static uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_START + 8 * (i + 4);
    return (struct stack){ .start = STACK_START, .bytes = (void *)words, .size = sizeof(words) };
}

static struct registers all_registers(void)
{
    struct registers registers = { 0 };
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&registers, number, STACK_START + (number == REGISTER_SP ? 0 : 64));
    return registers;
}

/* An operation is a code and two zigzag varints. Each counts as three bytes, for branches. */
static bool evaluate(struct cursor input)
{
    ARRAY(Dwarf_Op) operations = { 0 };
    while (cursor_left(&input)) {
        Dwarf_Op operation = { .atom = cursor_u8(&input), .offset = 3 * operations.count };
        uint64_t first = cursor_varint(&input), second = cursor_varint(&input);
        operation.number = first >> 1 ^ -(first & 1);
        operation.number2 = second >> 1 ^ -(second & 1);
        *ARRAY_PUSH(&operations) = operation;
    }
    AUTO(free) Dwarf_Op *exact = xreallocarray(operations.items, operations.count, sizeof(*exact));

    const struct registers registers = all_registers();
    struct stack stack = whole_stack();
    struct expression_inputs inputs = { &registers, &stack, STACK_START + 16 };
    struct expression_result result, again;
    if (!expression_evaluate(exact, operations.count, &inputs, &result))
        return false;
    HOLDS(!stack.missed);
    HOLDS(expression_evaluate(exact, operations.count, &inputs, &again) &&
          again.number == result.number);
    return true;
}

static void seed_expressions(char **arguments)
{
    for (unsigned atom = DW_OP_addr; atom <= DW_OP_stack_value; atom++) {
        const uint8_t input[] = { DW_OP_breg7,  16, 0, DW_OP_lit3, 0, 0,
                                  DW_OP_consts, 1,  0, atom,       2, 0 };
        if (atom <= DW_OP_lit1 || atom >= DW_OP_breg31)
            fuzz_seed(input, sizeof(input));
    }
}

FUZZ_TARGET(cfi_expression, evaluate, seed_expressions)

static bool apply_rule(const struct unwind_rule *rule)
{
    HOLDS(rule->saved_count <= RULE_MAX_SAVED && rule->frame_register < REGISTER_COUNT);
    const struct registers before = all_registers();
    struct registers after = before;
    struct stack stack = whole_stack();
    if (rule_apply(rule, &after, &stack) != STEP_MOVED) {
        HOLDS(memcmp(&before, &after, sizeof(before)) == 0);
        return false;
    }
    HOLDS(registers_know(&after, REGISTER_PC) && registers_know(&after, REGISTER_SP));
    return true;
}

static bool infer(struct cursor input)
{
    const struct code_copy code = { 0x400000, input.data, input.size };
    bool inferred = false;
    for (size_t at = 0; at < 4 && at < input.size; at++) {
        struct unwind_rule rule = { 0 };
        if (code_copy_infer_rule(&code, code.start + at * at, at % 2, 500, &rule))
            inferred |= apply_rule(&rule);
    }
    return inferred;
}

static void seed_code(char **arguments)
{
    /* push rbp; mov rbp, rsp; push rbx; sub rsp, 24; call; test eax, eax; je over an ud2;
     * add rsp, 24; pop rbx; pop rbp; ret */
    static const char framed[] = "\x55\x48\x89\xe5\x53\x48\x83\xec\x18\xe8\0\0\0\0\x85\xc0\x74\x02"
                                 "\x0f\x0b\x48\x83\xc4\x18\x5b\x5d\xc3";
    /* and rsp, -32; lea rsp, [rbp-8]; mov rbx, [rsp]; leave; jmp rax */
    static const char aligned[] = "\x48\x83\xe4\xe0\x48\x8d\x65\xf8\x48\x8b\x1c\x24\xc9\xff\xe0";
    fuzz_seed(framed, sizeof(framed) - 1);
    fuzz_seed(aligned, sizeof(aligned) - 1);
}

FUZZ_TARGET(machine_code, infer, seed_code)

/* Asks what the worker would of addresses that are spread over `size` bytes. */
static bool examine(struct image *image, uint64_t start, uint64_t size, unsigned places)
{
    struct unwind_tables tables = { .image = image };
    bool named = false, unwound = false;
    for (unsigned i = 0; i < places; i++) {
        uint64_t address = start + size * i / places, from, to;
        struct unwind_rule rule;
        unwind_tables_find(&tables, address, i % 3, &rule);
        unwound |= apply_rule(&rule);
        free(rule.frame);

        code_follows_call(image, address);
        if (image_function_bounds(image, address, &from, &to))
            HOLDS(from <= address && address < to);
        struct source_frame frames[4];
        size_t count = image_name(image, address, (struct name_options){ i % 4, i % 2 }, frames,
                                  COUNT_OF(frames));
        HOLDS(count <= (i % 4 ? COUNT_OF(frames) : 1));
        for (size_t at = 0; at < count; at++)
            named |= strlen(frames[at].name) + strlen(frames[at].file ?: "") > 0;
    }
    unwind_tables_release(&tables);
    return named && unwound;
}

/* The file stands for its own debug files too. */
static int open_debug_file(void *input, enum debug_place place, const char *where)
{
    HOLDS(*where);
    return place == DEBUG_BY_SERVER ? fuzz_file_of(*(struct cursor *)input).fd : -1;
}

static bool read_elf(struct cursor input)
{
    struct debug_source source = { open_debug_file, &input, "/debug" };
    AUTO(image_free)
    struct image *image = image_from_memory(input.data, input.size, "/lib/a.so", &source);
    if (!image)
        return false;
    HOLDS(strspn(image_build_id(image), "0123456789abcdef") == strlen(image_build_id(image)));
    image_contents(image);

    uint64_t address, size, from, to;
    image_address_of_offset(image, 0x100, &address);
    image_find_symbol(image, "absent", &address, NULL);
    /* qa/workloads/tiny.c has this last, after its stubs and other functions. */
    if (!image_find_symbol(image, "last", &address, &size))
        return examine(image, 0, input.size, 16);
    code_largest_branch_target(image, address, size, BRANCH_CALL, &from, &to);
    return examine(image, address - 256, 256 + size % 256, 48);
}

FUZZ_TARGET(elf, read_elf, .in_place = true)

/* No Go program is small enough to be an input. So that is a place to look at, then changes to the
 * tables of files/go: each an offset, and the four bytes to put there. */
static bool read_go(struct cursor input)
{
    static struct buffer original;
    static struct elf_section table, text;
    if (!original.size) {
        SUCCEEDS(file_read(AT_FDCWD, "files/go", 16 << 20, &original));
        AUTO(elf_file_free) struct elf_file *file = elf_file_open(open("files/go", O_RDONLY));
        table = *elf_file_section(file, ".gopclntab");
        text = *elf_file_section(file, ".text");
    }

    AUTO(image_free)
    struct image *image = image_from_memory(original.data, original.size, "/go", NULL);
    uint8_t *bytes = (uint8_t *)image_bytes_at(image, table.header.sh_addr).data;
    uint32_t first = cursor_u8(&input);
    while (cursor_left(&input)) {
        /* Small offsets, which are the header's, come often. */
        uint32_t offset = cursor_u32(&input), limit = table.header.sh_size - sizeof(uint32_t);
        cursor_copy(&input, bytes + offset % limit, sizeof(uint32_t));
    }
    return image_is_go(image) &&
           examine(image, text.header.sh_addr + first, text.header.sh_size, 250);
}

static void seed_go(char **arguments)
{
    AUTO(buffer_release) struct buffer changes = { 0 };
    buffer_add_char(&changes, 0);
    fuzz_seed(changes.data, changes.size);
    for (uint32_t offset = 0; offset < 72; offset += 4) {
        changes.size = 1;
        buffer_add(&changes, (uint32_t[]){ offset, 1000 }, 8);
        fuzz_seed(changes.data, changes.size);
    }
    changes.size = 1;
    while (changes.size < 4000)
        buffer_add_u32(&changes, random() >> random() % 2 * 8);
    fuzz_seed(changes.data, changes.size);
}

FUZZ_TARGET(go_tables, read_go, seed_go)
