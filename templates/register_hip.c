void __hipRegisterManagedVar(void **module, void *pointer, void *value, const char *name, size_t size,
                             unsigned alignment) __attribute__((weak));
void __hipRegisterSurface(void **module, void *host, const char *name, const char *device, int type,
                          int is_extern) __attribute__((weak));
void __hipRegisterTexture(void **module, void *host, const char *name, const char *device, int type,
                          int is_normalized, int is_extern) __attribute__((weak));

EMBED_IMAGE(".hip_fatbin,\"a\"", 4096);
static struct wrapper wrapper __attribute__((section(".hipFatBinSegment"))) = {0x48495046, 1, offcc_image, 0};
static void **module __asm__("offcc_module") __attribute__((used));

/* Most objects register themselves. Each has its own name for the image, and for the handle that the
   first of them fills in. */
#define ALIAS(name, target) __asm__(".globl " #name "\n.hidden " #name "\n.set " #name ", " #target);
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
