// The stand-in libnvrtc. The real NVRTC judges each program first, and its verdict stands. Only
// then does g++ build the same text for the host, or with EMULATOR_PTX, what NVRTC made of it.
#include <dlfcn.h>

#include <cstring>
#include <map>
#include <regex>
#include <vector>

#include "common.h"

namespace {

constexpr int COMPILATION_FAILED = 6;

struct Program {
  void* real = nullptr;
  std::string source;
  std::map<std::string, std::string> headers;
  std::string image, log;
};

template <class... Argument>
int real(const char* name, Argument... arguments) {
  static void* library = dlopen(setting("EMULATOR_REAL_NVRTC").c_str(), RTLD_NOW | RTLD_DEEPBIND);
  if (!library || setting("EMULATOR_REAL_NVRTC").empty())
    std::exit(report(1, "EMULATOR_REAL_NVRTC does not name a library"));
  return reinterpret_cast<int (*)(Argument...)>(dlsym(library, name))(arguments...);
}

// Plants a bug, to prove that the tests notice it.
std::string planted(std::string text) {
  const std::string right = setting("EMULATOR_REPLACE"), wrong = setting("EMULATOR_WITH");
  if (right.empty()) return text;
  for (std::size_t at = 0; (at = text.find(right, at)) != text.npos; at += wrong.size())
    text.replace(at, right.size(), wrong);
  return text;
}

// Turns `asm("cvt.a.b %0, %1;" : "=f"(x) : "h"(y))` into `x = ptx_cvt_a_b(y)`, and likewise with a
// second operand. An instruction that the prelude lacks then fails to compile.
std::string without_assembly(std::string text) {
  static const std::regex statement(
      R"re(asm\("([\w.]+) %0, %1(?:, %2)?;" : "=\w"\((\w+)\) : "\w"\((\w+)\)(?:, "\w"\((\w+)\))?\))re");
  for (std::size_t at = 0; (at = text.find("asm(", at)) != text.npos; at++) {
    std::smatch match;
    if (!std::regex_search(text.cbegin() + at, text.cend(), match, statement, std::regex_constants::match_continuous))
      continue;
    const std::string function = "ptx_" + std::regex_replace(match.str(1), std::regex("\\."), "_");
    const std::string operands = match.str(3) + (match[4].matched ? ", " + match.str(4) : "");
    text.replace(at, match.length(), match.str(2) + " = " + function + "(" + operands + ")");
  }
  return text;
}

// Gives an array in dynamic shared memory the size that the kernel's source states.
std::string with_sized_shared(const std::string& text) {
  static const std::regex declaration(R"(extern __shared__ ([\w<>, ]+) (\w+)\[\];)");
  return std::regex_replace(text, declaration, "__shared__ $1 $2[SHARED_BYTES / sizeof($1)];");
}

std::string exports(const std::string& source) {
  static const std::regex kernel(R"(__global__ void (?:__launch_bounds__\([\w, ]+\)\s+)?(\w+)\()");
  std::string lines;
  for (std::sregex_iterator match(source.begin(), source.end(), kernel), end; match != end; ++match)
    lines += "\nEXPORT_KERNEL(" + match->str(1) + ")";
  return lines;
}

// The instructions of tensor cores are emulated only from source.
bool runs_ptx(const Program& program) {
  return !setting("EMULATOR_PTX").empty() && program.source.find("attention.cuh") == std::string::npos;
}

std::string real_text(const Program& program, const std::string& what) {
  std::size_t size = 0;
  real(("nvrtcGet" + what + "Size").c_str(), program.real, &size);
  std::vector<char> text(size + 1);
  real(("nvrtcGet" + what).c_str(), program.real, text.data());
  return text.data();
}

int check_with_real_nvrtc(Program& program, std::vector<const char*> options) {
  // Generating device code takes most of NVRTC's time, and the test of the cubins covers it.
  if (!runs_ptx(program)) options.insert(options.end(), {"--fdevice-syntax-only", "--minimal"});
  const int status = real("nvrtcCompileProgram", program.real, int(options.size()), options.data());
  program.log = real_text(program, "ProgramLog");
  return status;
}

// Each of these two gives the start of a command that compiles kernel.cpp.
std::string from_source(const Program& program, const Scratch& scratch) {
  for (const auto& [name, text] : program.headers) scratch.write(name, with_sized_shared(without_assembly(text)));
  scratch.write("tensor_cores.cuh", "#include \"elements.cuh\"\n#include \"" + setting("EMULATOR_HOME") + "/include/tensor_cores.h\"\n");
  scratch.write("kernel.cpp", without_assembly(program.source) + exports(program.source));
  return "g++ -fsanitize=thread --param tsan-instrument-func-entry-exit=0 -D__CUDA_ARCH__=" +
         std::to_string(10 * capability()) + " -include \"$EMULATOR_HOME/include/prelude.h\"";
}

std::string from_ptx(const Program& program, const Scratch& scratch) {
  scratch.write("kernel.ptx", real_text(program, "PTX"));
  return "\"$EMULATOR_PYTHON\" -IS \"$EMULATOR_HOME/ptx.py\" <kernel.ptx >kernel.cpp && "
         "g++ -fwrapv -frounding-math -w -include \"$EMULATOR_HOME/include/ptx.h\"";
}

int build_for_host(Program& program) {
  const Scratch scratch;
  // Linked apart, so that -fsanitize=thread does not bring in its library. The driver brings libm and libgcc.
  const std::string command =
      "cd '" + scratch.path + "' && exec 2>log && " + (runs_ptx(program) ? from_ptx : from_source)(program, scratch) +
      " -std=c++17 -O0 -pipe -fPIC -fvisibility=hidden -fno-gnu-unique -fno-exceptions -fno-strict-aliasing "
      "-fno-asynchronous-unwind-tables -ffp-contract=off "
      "-c kernel.cpp && ld -shared -s kernel.o -o kernel.so \"$EMULATOR_HOME/driver/libcuda.so\"";
  if (std::system(command.c_str())) {
    program.log = "emulator: the host compiler failed:\n" + scratch.read("log");
    return COMPILATION_FAILED;
  }
  const std::string library = scratch.read("kernel.so");
  const ImageHeader header{ImageHeader::MAGIC, library.size()};
  program.image = std::string(reinterpret_cast<const char*>(&header), sizeof header) + library;
  return 0;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return real("nvrtcVersion", major, minor); }
int nvrtcGetNumSupportedArchs(int* count) { return real("nvrtcGetNumSupportedArchs", count); }
int nvrtcGetSupportedArchs(int* list) { return real("nvrtcGetSupportedArchs", list); }

int nvrtcCreateProgram(Program** created, const char* source, const char* name, int header_count,
                       const char** headers, const char** header_names) {
  Program* program = *created = new Program;
  program->source = planted(source);
  std::vector<const char*> texts;
  for (int i = 0; i < header_count; i++)
    texts.push_back((program->headers[header_names[i]] = planted(headers[i])).c_str());
  return real("nvrtcCreateProgram", &program->real, program->source.c_str(), name, header_count, texts.data(),
              header_names);
}

int nvrtcDestroyProgram(Program** program) {
  const int status = real("nvrtcDestroyProgram", &(*program)->real);
  delete *program;
  *program = nullptr;
  return status;
}

int nvrtcCompileProgram(Program* program, int option_count, const char** options) {
  const int status = check_with_real_nvrtc(*program, {options, options + option_count});
  return status ? status : build_for_host(*program);
}

int nvrtcGetCUBINSize(Program* program, std::size_t* size) { return *size = program->image.size(), 0; }
int nvrtcGetCUBIN(Program* program, char* to) { return program->image.copy(to, program->image.size()), 0; }
int nvrtcGetProgramLogSize(Program* program, std::size_t* size) { return *size = program->log.size() + 1, 0; }
int nvrtcGetProgramLog(Program* program, char* to) { return std::strcpy(to, program->log.c_str()), 0; }
}
