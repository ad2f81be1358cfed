#include "core/formats/pickle/pickle_text.h"

#include "core/base/text.h"

#include <charconv>

namespace layerscope {

namespace {

void appendUtf8(std::string& text, unsigned code) {
    const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(following == 0 ? code : (0xFF80U >> following) | (code >> 6 * following));
    for (int i = following; i-- > 0;)
        text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

} // namespace

std::string unescaped(std::string_view text, bool isRepr) {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char next = text[i] == '\\' && i + 1 < text.size() ? text[i + 1] : '\0';
        const std::size_t digits = isRepr ? (next == 'x' ? 2 : 0) : next == 'u' ? 4 : next == 'U' ? 8 : 0;
        unsigned code = static_cast<unsigned char>(text[i]);
        if (digits > 0 && i + 2 + digits <= text.size()) {
            std::from_chars(&text[i + 2], &text[i + 2] + digits, code, 16);
            i += 1 + digits;
        } else if (isRepr && next != '\0') {
            code = static_cast<unsigned char>(next == 'n' ? '\n' : next == 't' ? '\t' : next == 'r' ? '\r' : next);
            ++i;
        }
        if (isRepr)
            plain += static_cast<char>(code);
        else
            appendUtf8(plain, code);
    }
    return plain;
}

std::string modernName(std::string_view module, std::string_view name) {
    constexpr std::size_t longest = 500;
    module = module == "__builtin__" ? "builtins" : module == "copy_reg" ? "copyreg" : module;
    return childPath(module.substr(0, longest), name.substr(0, longest));
}

std::string latin1Bytes(std::string_view text) {
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto first = static_cast<unsigned char>(text[i]);
        bytes += static_cast<char>(first < 0x80 || i + 1 == text.size() ? first : first << 6 | (text[++i] & 0x3F));
    }
    return bytes;
}

} // namespace layerscope
