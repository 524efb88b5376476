"""How currencies are written beside a number."""

# These are money wherever they stand, even in a column that also has codes.
CERTAIN = ("$", "€", "£", "¥", "₹", "US$", "R$", "USD", "EUR", "GBP", "CHF")
SYMBOLS = "$€£¥₹\uffe5\uffe1\uff04₩₽₺₴₪₫₦₱₡₲₵₸₼₾₭₮₨฿৳"
_WITH_SYMBOLS = "A$ AU$ C$ CA$ Can$ HK$ MX$ NZ$ NT$ RD$ S$ SG$ AR$ CN¥ JP¥ E£ GH₵ S/"
_WORDS = """
    kr Kr KR Dkr Nkr Skr dkr nkr skr zł Zł Kč Ft lei Lei лв \u0440\u0443\u0431 грн ден дин
    din kn KM TL Fr SFr sFr
    Euro euro Euros euros eur Eur usd Rs Rp RM R KSh Ksh đ บาท RMB NIS NTD 円 元 원
"""
# ISO 4217, less its funds and metals.
_CODES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL
    GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF
    KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR
    MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG
    SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD
    UYU UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG ZWL
"""
CURRENCIES = frozenset([*CERTAIN, *SYMBOLS, *f"{_WITH_SYMBOLS} {_WORDS} {_CODES}".split()])
# Beside a short number these are likelier part of a name, such as R2, RM 101 or TOP 10.
_NAMES = "R RM KM KR TL Fr Ft kn din ALL AMD ANG BAM BOB CUP GEL MAD MOP PEN PHP SOS TOP TRY"
ALSO_NAMES = frozenset(_NAMES.split())
