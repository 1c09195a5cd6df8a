/* What CMSIS-DSP's statistics need of CMSIS-Core, so that they can use the M4's DSP instructions. */
#include <arm_acle.h>
#include <stdint.h>

#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __ASM __asm__
#define __CLZ __builtin_clz
#define __SSAT __ssat
#define __SMLAD __smlad
#define __SMLALD __smlald
