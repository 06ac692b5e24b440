/* Read before each file by GCC and Clang, so that they spend their time on the kernels.
 * Cython puts CYTHON_SMALL_CODE on what runs once, at import. setup.py puts FV_GLUE on what only handles Python's
 * objects. Clang has no level between all and nothing for one function. */
#ifdef __clang__
#define CYTHON_SMALL_CODE __attribute__((optnone))
#else
#define CYTHON_SMALL_CODE __attribute__((cold, optimize("O0")))
#define FV_GLUE __attribute__((optimize("O1")))
#define FV_GLUE_FOLLOWS _Pragma("GCC optimize(\"O1\")")
#endif
