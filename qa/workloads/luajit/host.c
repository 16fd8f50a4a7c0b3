/* Usage: host SCRIPT [ARGUMENT...]. Runs it on whichever LuaJIT it is linked with. */
#include <stdio.h>

struct lua_State *luaL_newstate(void);
void luaL_openlibs(struct lua_State *state);
int luaL_loadfile(struct lua_State *state, const char *path);
void lua_createtable(struct lua_State *state, int items, int fields);
void lua_pushstring(struct lua_State *state, const char *text);
void lua_rawseti(struct lua_State *state, int table, int index);
void lua_setfield(struct lua_State *state, int table, const char *key);
int lua_pcall(struct lua_State *state, int arguments, int results, int handler);
const char *lua_tolstring(struct lua_State *state, int index, size_t *length);

enum {
    GLOBALS = -10002
};

int main(int argc, char **argv)
{
    struct lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_createtable(state, argc, 1);
    for (int i = 1; i < argc; i++) {
        lua_pushstring(state, argv[i]);
        lua_rawseti(state, -2, i - 1);
    }
    lua_setfield(state, GLOBALS, "arg");
    if (!luaL_loadfile(state, argv[1]) && !lua_pcall(state, 0, 0, 0))
        return 0;
    fprintf(stderr, "%s\n", lua_tolstring(state, -1, NULL));
    return 1;
}
