package shop

import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.resume
import kotlin.coroutines.startCoroutine
import kotlin.coroutines.suspendCoroutine

data class Item(val name: String, var price: Int)

fun List<Item>.total(discount: Int = 1): Int {
    var sum = 0
    forEach {
        sum += it.price
    }
    return sum - discount
}

var waiting: Continuation<Int>? = null

suspend fun reprice(item: Item): Int {
    val raise = suspendCoroutine<Int> { waiting = it }
    item.price += raise
    return item.price
}

fun main() {
    val items = listOf(Item("tea", 3), Item("jam", 5))
    println(items.total())
    suspend { reprice(items[0]) }.startCoroutine(Continuation(EmptyCoroutineContext) { println(it.getOrThrow()) })
    waiting?.resume(4)
}
