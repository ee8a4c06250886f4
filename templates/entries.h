/* CUDA's and HIP's runtimes take the same calls under different names. */
void **__@API@RegisterFatBinary(const void *wrapper);
void __@API@UnregisterFatBinary(void **module);
void __@API@RegisterFunction(void **module, void *host, const char *name, const char *device, int limit, void *,
                             void *, void *, void *, int *);
void __@API@RegisterVar(void **module, void *host, const char *name, const char *device, int is_extern,
                        size_t size, int is_constant, int is_global);

struct wrapper {
  uint32_t magic, version;
  const void *image, *unused;
};

/* clang describes each kernel and variable with an entry. From LLVM 20 it starts with a zero. */
struct entry {
  uint64_t zero;
  uint16_t version, producer;
  uint32_t flags;
  void *host;
  const char *name;
  uint64_t size, data;
  void *extra;
};

struct older_entry {
  void *host;
  const char *name;
  uint64_t size;
  uint32_t flags, data;
};

enum { KIND = 7, PLAIN = 0, MANAGED = 1, SURFACE = 2, TEXTURE = 3, EXTERN = 8, CONSTANT = 16, NORMALIZED = 32 };

static void register_special(void **module, const struct entry *entry);

/* Gives the entry's size. */
static size_t register_entry(void **module, const void *at) {
  const struct older_entry *older = at;
  struct entry entry = {0, 0, 0, older->flags, older->host, older->name, older->size, older->data, 0};
  if (!older->host) entry = *(const struct entry *)at;
  if (!entry.size)
    __@API@RegisterFunction(module, entry.host, entry.name, entry.name, -1, 0, 0, 0, 0, 0);
  else if ((entry.flags & KIND) == PLAIN)
    __@API@RegisterVar(module, entry.host, entry.name, entry.name, !!(entry.flags & EXTERN), entry.size,
                       !!(entry.flags & CONSTANT), 0);
  else
    register_special(module, &entry);
  return older->host ? sizeof *older : sizeof entry;
}

static void register_entries(void **module) {
  for (const char *at = offcc_entries_begin; at < offcc_entries_end;) {
#ifdef _WIN32
    /* The entries stay in their objects, and these point to them. */
    register_entry(module, *(const void *const *)at);
    at += sizeof at;
#else
    at += register_entry(module, at);
#endif
  }
}
