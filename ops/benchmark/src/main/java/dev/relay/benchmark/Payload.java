package dev.relay.benchmark;

/** What the outbox's rows hold. Each is a JSON object that begins with the row's number. */
enum Payload {
    /** An order, always of 440 bytes. */
    ORDER("""
            '"status": "placed", "total": 149.95, "currency": "EUR",
             "customer": {"id": "' || hash || '", "country": "SE", "returning": true},
             "items": [{"sku": "' || left(hash, 12) || '", "quantity": 2, "price": 49.95},
                       {"sku": "' || right(hash, 12) || '", "quantity": 1, "price": 50.05}],
             "note": "' || left(repeat(hash, 5), 138) || '"'""") {
        @Override
        int bytes(int number) {
            return 440;
        }
    },

    /** A text of uneven length, with accents and escapes. One in 50 is large enough for PostgreSQL to compress. */
    MESSAGE("""
            '"text": "' || repeat(hash || ' \\"å\\"\\n', case when n % 50 = 0 then 120 else 1 + n % 13 end) || '"'""") {
        @Override
        int bytes(int number) {
            return 31 + 41 * (number % 50 == 0 ? 120 : 1 + number % 13);
        }
    };

    /** SQL for the members after the number, from the number {@code n} and its MD5 {@code hash}. */
    final String members;

    Payload(String members) {
        this.members = members;
    }

    /** The length of this row's payload as text. */
    abstract int bytes(int number);

    @Override
    public String toString() {
        return Contender.spelling(this);
    }
}
