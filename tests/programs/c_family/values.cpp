#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

namespace shop {
enum class Size : char { Small = 1, Large = 9 };
struct Item {
    std::string name;
    int price;
    static int made;
    static constexpr int most = 3;
    Item(std::string name, int price) : name(std::move(name)), price(price) { made++; }
    bool operator<(const Item &other) const { return price < other.price; }
    int operator()(int count) const { return price * count; }
    explicit operator bool() const { return price != 0; }
    Item *operator->() { return this; }
};
int Item::made;
template <class T> struct Box {
    T held;
    template <class U> T plus(U more) { return held + more; }
    bool operator<<(int) { return true; }
    template <class U> bool operator<(U) { return true; }
    template <class U> bool operator>(U) { return true; }
};
inline namespace v2 {
template <class T, class... Rest> T first(T head, Rest... rest) { return head + sizeof...(rest); }
}
namespace {
int hidden(int given) { return given; }
}
}

struct Named { const char *name = "n"; virtual ~Named() {} virtual int id() { return 0; } };
struct Priced { int price = 2; virtual ~Priced() {} virtual int cost() { return price; } };
struct Book : Named, Priced { int pages = 300; int cost() override { return pages + price; } };
struct Root { int root = 1; virtual ~Root() {} };
struct Left : virtual Root { int left = 2; };
struct Right : virtual Root { int right = 3; };
struct Diamond : Left, Right { int own = 4; };
struct Plain { int id = 1; };
struct Shadowing : Plain { int id = 2; };
struct Empty {};
struct Counted { int count; Counted(int count) : count(count) {} Counted(const Counted &other) : count(other.count) {} ~Counted() {} };
struct Link { int item; std::shared_ptr<Link> next; std::weak_ptr<Link> back; };

int references(int &left, const int &fixed, int &&passing, shop::Size size, std::nullptr_t none) { left += fixed; return passing; }
int bases(Named &named, Priced &priced, Priced *pointer) { return priced.cost(); }
int virtual_bases(Diamond &whole, Left &left, Right &right, Root &root, Left &alone) { return whole.root += 10; }
int shadowed(Shadowing both) { return both.id; }
int strings(std::string brief, const std::string &lengthy, std::string_view view, std::wstring wide) { return brief.size(); }
int sequences(std::vector<int> numbers, const std::vector<std::string> &words, std::array<int, 2> fixed, std::list<int> linked, std::deque<int> &queue, std::vector<bool> &bits, std::vector<std::vector<int>> nested) { return numbers.size() + linked.size() + nested.size(); }
int tables(std::map<std::string, int> &ordered, std::set<int> &members, std::unordered_map<int, std::string> &hashed, std::unordered_set<int> &seen, std::map<char, long double> &padded) {
    ordered["bea"] = 4;
    hashed[1] = "uno";
    return 0;
}
int sums(std::optional<int> some, std::optional<std::string> none, std::pair<int, std::string> pair, std::tuple<int, std::string, double> tuple, std::variant<int, std::string> variant) { return 0; }
int owners(std::unique_ptr<shop::Item> &only, std::unique_ptr<int> empty, std::shared_ptr<Link> shared, std::weak_ptr<Link> weak, std::weak_ptr<Link> gone, std::unique_ptr<Priced> &base, std::atomic<int> &counter, std::atomic<bool> &flag) { return !empty + !shared + weak.expired() + gone.expired(); }

Counted give_counted(Counted given) { return given; }
Empty give_empty(Empty given, int after) { return given; }
std::string give_string() { std::string built = "ab"; built += "c"; return built; }
std::unique_ptr<int> give_unique(int given) { return std::make_unique<int>(given); }
std::shared_ptr<int> give_shared(int given) { return std::make_shared<int>(given); }
std::optional<double> give_optional(double given) { return given; }
std::pair<double, int> give_pair(int given) { return {0.5, given}; }
std::tuple<int, double> give_tuple(int given) { return {given, 0.5}; }
std::variant<float, double> give_variant(double given) { return given; }
std::string_view give_view() { return "view"; }
int &give_reference(int &given) { return given; }
Plain *give_pointer(Plain *given) { return given; }
Plain give_plain(Plain *given) { return *given; }

int lambdas(int base) {
    int sum = 0;
    auto add = [base, &sum](int more) {
        sum += base + more;
        return sum;
    };
    add(1);
    auto twice = [](auto given) { return given + given; };
    std::function<int(int)> kept = add;
    return twice(kept(2));
}

int loops() {
    std::map<int, int> squares{{2, 4}, {3, 9}};
    int sum = 0;
    for (auto &[root, square] : squares)
        sum += root * square;
    for (int each : {5, 6})
        sum += each;
    return sum;
}

int lifetimes() {
    std::vector<int> source{1, 2};
    std::vector<int> target = std::move(source);
    int *raw = new int(5);
    delete raw;
    int *other = new int(6006);
    int &head = target[0];
    target.resize(100);
    std::vector<int> reuse{7007, 7007};
    delete other;
    return reuse.size();
}

int main() {
    using namespace shop;
    int left = 1;
    references(left, 2, 3, Size::Large, nullptr);
    Book book;
    bases(book, book, &book);
    Diamond diamond;
    Left alone;
    virtual_bases(diamond, diamond, diamond, diamond, alone);
    shadowed({});
    strings("ab", "longer than the inline buffer", std::string_view("abcdef", 3), L"wi");
    std::deque<int> queue{2, 3};
    queue.push_front(1);
    std::vector<bool> bits{true, false, true};
    sequences({1, 2, 3}, {"a", "b"}, {4, 5}, {6, 7}, queue, bits, {{1}, {}, {2, 3}});
    std::map<std::string, int> ordered{{"cy", 5}, {"ann", 3}};
    std::set<int> members{3, 1, 2};
    std::unordered_map<int, std::string> hashed{{1, "one"}};
    std::unordered_set<int> seen{8};
    std::map<char, long double> padded{{'a', 1.5}};
    tables(ordered, members, hashed, seen, padded);
    sums(4, std::nullopt, {1, "p"}, {1, "t", 2.5}, "v");
    auto only = std::make_unique<Item>("pen", 3);
    auto shared = std::make_shared<Link>(Link{1});
    std::weak_ptr<Link> gone = std::make_shared<Link>(Link{2});
    std::unique_ptr<Priced> base = std::make_unique<Book>();
    std::atomic<int> counter{5};
    std::atomic<bool> flag{true};
    owners(only, nullptr, shared, shared, gone, base, counter, flag);
    give_counted(7);
    give_empty({}, 8);
    give_string();
    give_unique(9);
    give_shared(10);
    give_optional(1.5);
    give_pair(11);
    give_tuple(12);
    give_variant(2.5);
    give_view();
    give_reference(left);
    Plain plain;
    give_pointer(&plain);
    give_plain(&plain);
    Item pen("pen", 3);
    (void)(pen < pen), pen(2), (void)bool(pen), (void)pen->price;
    Box<int> box{1};
    box.plus(2), box.plus(2.5), box << 1, (void)(box < 1), (void)(box > 1);
    first(1, 'a', 2.5), hidden(1);
    lambdas(10);
    loops();
    lifetimes();
}
