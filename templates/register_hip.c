#ifdef _WIN32
/* A weak reference would not reach into an import library. */
#define OPTIONAL
#define HIDE(name)
#define READ_ONLY "\"dr\""
#define ENTRY(name) ".quad \"" name "\"\n"
#define ENTRIES(table) IN_SECTION(".rdata," READ_ONLY, ".balign 8\noffcc_entries_begin:\n" table "offcc_entries_end:");
#else
#define OPTIONAL __attribute__((weak))
#define HIDE(name) ".hidden " #name "\n"
#define READ_ONLY "\"a\""
#endif

void __hipRegisterManagedVar(void **module, void *pointer, void *value, const char *name, size_t size,
                             unsigned alignment) OPTIONAL;
void __hipRegisterSurface(void **module, void *host, const char *name, const char *device, int type,
                          int is_extern) OPTIONAL;
void __hipRegisterTexture(void **module, void *host, const char *name, const char *device, int type,
                          int is_normalized, int is_extern) OPTIONAL;

EMBED_IMAGE(".hip_fatbin," READ_ONLY, 4096);
static struct wrapper wrapper __attribute__((section(".hipFatBinSegment"))) = {0x48495046, 1, offcc_image, 0};
static void **module __asm__("offcc_module") __attribute__((used));

/* Most objects register themselves. Each has its own name for the image, and for the handle that the
   first of them fills in. */
#define ALIAS(name, target) __asm__(".globl " #name "\n" HIDE(name) ".set " #name ", " #target);
#include "@SYMBOLS@"

static void register_special(void **handle, const struct entry *entry) {
  int is_extern = !!(entry->flags & EXTERN), is_normalized = !!(entry->flags & NORMALIZED);
  if ((entry->flags & KIND) == MANAGED && entry->extra)
    __hipRegisterManagedVar(handle, entry->extra, entry->host, entry->name, entry->size, entry->data);
  else if ((entry->flags & KIND) == SURFACE)
    __hipRegisterSurface(handle, entry->host, entry->name, entry->name, entry->data, is_extern);
  else if ((entry->flags & KIND) == TEXTURE)
    __hipRegisterTexture(handle, entry->host, entry->name, entry->name, entry->data, is_normalized, is_extern);
}

static void unload(void) {
  if (module) __hipUnregisterFatBinary(module);
  module = 0;
}

/* Only objects from clang's new driver have entries. */
ON_LOAD static void load(void) {
  const char *volatile first = offcc_entries_begin;
  if (first == offcc_entries_end) return;
  module = __hipRegisterFatBinary(&wrapper);
  atexit(unload);
  register_entries(module);
}
