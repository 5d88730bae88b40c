// Libraries for the tests of the search: they tell MAJOR and ARCHITECTURE, and do no work.
#define UNUSABLE(name) \
  int name() { return 1; }

extern "C" {

#if defined(NVRTC)
int nvrtcVersion(int* major, int* minor) { return *major = MAJOR, *minor = 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* list) { return *list = ARCHITECTURE, 0; }
UNUSABLE(nvrtcCreateProgram) UNUSABLE(nvrtcDestroyProgram) UNUSABLE(nvrtcCompileProgram)
UNUSABLE(nvrtcGetCUBINSize) UNUSABLE(nvrtcGetCUBIN) UNUSABLE(nvrtcGetProgramLogSize) UNUSABLE(nvrtcGetProgramLog)

#elif defined(CUBLAS)
// From libcublasLt, so that this library does not load without it.
int version_of_lt();
int cublasGetProperty(int, int* value) { return *value = version_of_lt(), 0; }
UNUSABLE(cublasCreate_v2) UNUSABLE(cublasSetStream_v2) UNUSABLE(cublasSetWorkspace_v2) UNUSABLE(cublasSetMathMode)
UNUSABLE(cublasGemmEx) UNUSABLE(cublasGemmStridedBatchedEx)

#elif defined(LT)
int version_of_lt() { return MAJOR; }
#endif
}
